"""Training the networks. Everything here needs the torch extra."""
