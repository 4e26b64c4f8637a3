"""Reconstruction ICA on whitened patches.

The lab is run_soft_ica.py, patches.py, zca2.py, soft_ica_cost.py and check_gradient.py.
"""
