"""The HTTP face of Consift: routes, OpenAPI, the dashboard and /metrics."""
