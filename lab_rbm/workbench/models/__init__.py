"""The types of a trained model and of its settings, and the file that stores them."""
