"""What a table's columns mean: numbers, labels, groups, the target and the rows to keep."""
