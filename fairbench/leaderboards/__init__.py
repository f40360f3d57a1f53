"""Leaderboards from stored counts, and the standing across data sets."""
