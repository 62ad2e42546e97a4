"""Studies compose searches into a job's answer. They do no I/O."""
