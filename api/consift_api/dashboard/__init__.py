"""The dashboard: `shell` is the page and its assets, and `routes` what needs the token."""
