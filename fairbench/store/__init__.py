"""Run folders and packs: their records, the names of their cells, and older formats."""
