"""What a run measures, prints and draws."""
