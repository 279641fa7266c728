"""Training and judging dialect models, after Gaanoun and Benelallam (2020)."""
