"""The built-in base models."""
