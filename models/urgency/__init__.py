"""The urgency ensemble: any member's vote flags a post (Kayi et al. 2020)."""
