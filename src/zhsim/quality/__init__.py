"""Measures a model's scores against labels, and fits the scores to them."""
