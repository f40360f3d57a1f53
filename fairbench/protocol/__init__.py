"""The evaluation protocol: splits, encoding, tuning and selection."""
