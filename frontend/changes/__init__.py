"""Changes: their list, their review, and what they do."""
