"""The handout's learning rule. Its refinements are in recipes/."""

from lab_rbm.model import RBM


def update(rbm: RBM, delta: RBM, epsilon: float) -> RBM:
    """M' = M + epsilon * sum_n delta_M, and likewise for both biases."""
    return RBM(
        rbm.M + epsilon * delta.M,
        rbm.visible_bias + epsilon * delta.visible_bias,
        rbm.hidden_bias + epsilon * delta.hidden_bias,
    )
