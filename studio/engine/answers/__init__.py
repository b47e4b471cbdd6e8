"""The questions that the engine answers. All of them walk the same forwarding logic."""
