"""The one evaluator: moves sets of packets through a network, hop by hop, and their replies back."""
