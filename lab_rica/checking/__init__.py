"""The checks of zca2 and soft_ica_cost, and running the lab with them."""
