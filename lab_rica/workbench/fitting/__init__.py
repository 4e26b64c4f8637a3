"""Finding filters: costs beyond the handout, a start for general ICA, and the call of L-BFGS."""
