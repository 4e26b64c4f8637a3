"""What a trained model is worth: its likelihood, and the images that it generates."""
