"""The classifier of self_taught.py, and the features that it sees."""
