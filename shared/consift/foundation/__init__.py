"""What every other package builds on. Nothing here knows of tables or models."""
