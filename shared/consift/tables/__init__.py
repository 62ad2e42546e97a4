"""From a user's file to a `Dataset`: `reading`, then `preparation`."""
