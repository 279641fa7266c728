"""The words that every other part shares: posts, assessments, settings, metrics."""
