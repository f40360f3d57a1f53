"""Planning cells and running them in worker processes."""
