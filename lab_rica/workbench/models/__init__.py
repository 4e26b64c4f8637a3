"""The two types of model, their settings, and the file that stores them."""
