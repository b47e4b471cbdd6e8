"""The address plan of one design, and the search for subnets across all of them."""
