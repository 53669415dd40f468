"""Bayesian factors with a per-user state that moves in time."""
