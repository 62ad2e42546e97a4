"""Consift's own forest engine: many subsets at once, one column per SIMD lane."""
