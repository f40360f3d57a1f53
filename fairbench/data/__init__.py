"""From a card, a file or a DataFrame to a Dataset."""
