"""The engine's answers: traces, the matrix, and what they say of NSGs, subnets, intents and workloads."""
