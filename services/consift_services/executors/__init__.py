"""The only thing that differs between a laptop and a cluster: how parcels reach a slot."""
