"""A design compiled for the engine: where things are, and what their rules and routes match."""
