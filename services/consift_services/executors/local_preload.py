"""The fork server imports this, and so loads the kernel once for all its children."""

import gc

import consift_services.executors.local_child  # noqa: F401
from consift.forest import warm_up

warm_up()
gc.freeze()  # A child's garbage collections would otherwise copy every page that it shares.
