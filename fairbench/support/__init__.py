"""What every layer may use: errors, safe writing, escaping, the clock and privacy."""
