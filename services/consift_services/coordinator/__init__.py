"""The coordinator runs the studies of all jobs, and shares the executor's slots among them."""
