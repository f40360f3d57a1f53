"""The benchmark: its tasks, its published scores, and the standing across data sets."""
