"""The picture of a design: what is drawn, where it goes, and its page."""
