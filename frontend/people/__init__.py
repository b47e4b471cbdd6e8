"""Members, invitations, tokens, and the site's accounts."""
