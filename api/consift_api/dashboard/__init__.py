"""The dashboard: `blueprint` is the page and its assets, and `views` what needs the token."""

from consift_api.dashboard.routes import views
from consift_api.dashboard.shell import blueprint

__all__ = ["blueprint", "views"]
