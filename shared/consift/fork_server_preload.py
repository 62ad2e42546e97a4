"""The fork server imports this first: its other imports are quicker without garbage collection."""

import gc

gc.disable()
