"""What each feature does to the targets: effects, equations and stand-ins."""
