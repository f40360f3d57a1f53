"""Evidence from the rows: repeated persons, leaks, and features that give the group away."""
