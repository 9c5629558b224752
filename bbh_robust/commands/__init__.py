"""What each command does. A module reads from top to bottom as the command's steps."""
