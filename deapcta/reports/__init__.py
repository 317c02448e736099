"""Figures, statistics and animations."""
