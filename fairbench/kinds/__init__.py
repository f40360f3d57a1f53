"""The three kinds of method, and what they are given. Built-in methods use nothing else of the harness."""
