"""The RBM lab. Read rbm.py, then cd_k.py, model.py and units.py."""
