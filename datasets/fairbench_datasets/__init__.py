"""Data set cards, the small bundled files, and the generated toy data."""
