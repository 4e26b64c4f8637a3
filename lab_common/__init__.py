"""What both labs use: reading images, settings, the run folder, figures and block parallelism."""
