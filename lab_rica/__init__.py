"""The RICA lab. Read run_soft_ica.py, then zca2.py, soft_ica_cost.py and check_gradient.py."""
