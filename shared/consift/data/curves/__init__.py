"""Targets that form a curve: which they are, and the figures that sum one up."""
