"""The coordinator, and the command line that starts every role."""
