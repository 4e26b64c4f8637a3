"""A binary restricted Boltzmann machine trained by contrastive divergence. Start at rbm.py."""
