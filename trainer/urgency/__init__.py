"""Building and measuring the urgency ensemble."""
