"""Where cases come from. Each benchmark has a folder, and an entry in registry.py."""
