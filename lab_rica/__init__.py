"""Reconstruction ICA on whitened image patches. Start at run_soft_ica.py."""
