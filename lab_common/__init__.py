"""What both labs use: reading data, running a script, figures and L-BFGS."""
