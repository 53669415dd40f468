"""Koren's timeSVD++ (2009)."""
