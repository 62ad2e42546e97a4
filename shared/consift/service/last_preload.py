"""The fork server imports this last."""

import gc

gc.freeze()  # A child's garbage collections would otherwise copy every page that it shares.
