"""Networks of one tanh layer, and their training."""
