"""Run folders, and the leaderboards and statistics derived from them."""
