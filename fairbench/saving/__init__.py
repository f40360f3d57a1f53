"""Saved models: their file, and scoring new rows with them."""
