"""What a user calls: running a job, previewing one, and asking its result."""
