"""A static site that works from disk: no server, no network, no row of the data and no path."""
