"""The fork server imports this first. It makes no garbage; its children enable the collector."""

import gc

gc.disable()
