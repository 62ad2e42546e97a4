import gc
import os

from hypothesis import settings

from consift.processes import ONE_BLAS_THREAD

# Some tests call the models directly, and BLAS threads that share busy cores are very slow.
os.environ.update(ONE_BLAS_THREAD)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")

gc.set_threshold(10_000)


def pytest_collection_finish():
    gc.freeze()  # Each full collection would otherwise walk every import and every test.
