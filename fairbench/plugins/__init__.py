"""What methods, base models, criteria and metrics tell the harness, and how they are found."""
