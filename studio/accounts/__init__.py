"""People's accounts, and the errors that every service raises."""
