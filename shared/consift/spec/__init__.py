"""What a job was asked to do (`given`), and what that comes to on its table (`resolved`)."""
