"""Ways to train that go beyond the handout, and the choice between them."""
