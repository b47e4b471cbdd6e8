"""The shapes of answers. What a request takes is declared beside its view."""
