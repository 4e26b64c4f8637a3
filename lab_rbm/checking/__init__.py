"""The check of cd_k, and running the lab with it."""
