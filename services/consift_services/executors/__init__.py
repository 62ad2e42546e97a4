"""The only thing that differs between a laptop and a cluster: how messages reach a slot."""
