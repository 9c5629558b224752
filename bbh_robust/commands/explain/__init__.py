"""`explain`: finds the few edits that turned a right answer into a wrong one."""
