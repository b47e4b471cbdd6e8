"""The home page, and a project's own pages: overview, settings, history, sharing, releases and audit."""
