"""Incidents, and everything that an operator reads or does."""
