"""A prepared table, and the ways to choose its features and rows."""
