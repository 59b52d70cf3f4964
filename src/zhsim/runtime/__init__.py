"""Loads, runs, exports and publishes models."""
