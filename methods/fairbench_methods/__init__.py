"""The built-in methods, one module each. Importing the package imports none of them."""
