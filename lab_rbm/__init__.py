"""A binary restricted Boltzmann machine trained by contrastive divergence.

The lab is rbm.py, cd_k.py, updates.py, model.py and units.py. Read them in that order.
"""
