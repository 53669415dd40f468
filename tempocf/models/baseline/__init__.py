"""Baselines with no factors and no neighbours."""
