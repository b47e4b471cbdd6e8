"""What the pages add to the site's settings."""

CONTEXT_PROCESSORS: list[str] = []
MIDDLEWARE: list[str] = []
