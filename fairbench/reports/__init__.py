"""Tables, plots and pages. Nothing here fits a model."""
