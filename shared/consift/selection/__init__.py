"""Choosing features: the default procedure, the first paper's, and the `select` job."""
