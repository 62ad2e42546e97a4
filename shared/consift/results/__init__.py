"""What a finished job leaves, and its forms on disk."""
