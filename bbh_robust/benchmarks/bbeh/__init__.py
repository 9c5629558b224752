"""BIG-Bench Extra Hard."""
