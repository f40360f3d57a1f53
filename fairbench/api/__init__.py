"""What `import fairbench` gives, above the reports that render it. The command line is a thin layer over it."""
