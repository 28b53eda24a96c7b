import gc
import os

from hypothesis import settings

os.environ["SDL_VIDEODRIVER"] = "dummy"
os.environ["SDL_AUDIODRIVER"] = "dummy"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")


def pytest_collection_finish():
    """The libraries hold a million objects, which every full collection of garbage would walk again."""
    gc.collect()
    gc.freeze()
