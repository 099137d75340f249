"""A trained model and its evidence as one HTML file."""
