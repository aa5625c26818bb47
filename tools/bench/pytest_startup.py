"""Runs as sitecustomize in the process of a test, before anything of pytest's.

The addresses of names decide which of them collide in Python's cache of attributes. Python and
pytest list the working directory as they start, so a new file there, such as a run's folder, would
move every later name. Hence the heap is settled between such a listing and the next module.
"""

import importlib
import marshal
import os
import posix
import sys

PATCHED = [(posix, "listdir"), (os, "listdir"), (os, "scandir"), (marshal, "load"), (marshal, "loads")]


def watch_listings():
    """Returns a function that ends it."""
    import ctypes

    settle = ctypes.pythonapi.detshim_benchmark_settle
    here = os.getcwd()
    listed = False

    def listing(original):
        def call(path="."):
            nonlocal listed
            listed = listed or (not isinstance(path, int) and os.path.abspath(path) == here)
            return original(path)

        return call

    def loading(original):
        def call(*args, **kwargs):
            nonlocal listed
            if listed:
                listed = False
                settle()
            return original(*args, **kwargs)

        return call

    originals = [(module, name, getattr(module, name)) for module, name in PATCHED]
    for module, name, original in originals:
        setattr(module, name, (loading if module is marshal else listing)(original))
    return lambda: [setattr(*original) for original in originals]


def run_hidden_namesake():
    own_module = sys.modules.pop(__name__)
    path = list(sys.path)
    sys.path.remove(os.path.dirname(__file__))
    try:
        importlib.import_module(__name__)
    except ImportError:
        sys.modules[__name__] = own_module
    sys.path.insert(path.index(os.path.dirname(__file__)), os.path.dirname(__file__))


run_hidden_namesake()
if "PYTEST_DETSHIM_WARMUP" in os.environ:
    # shutil asks whether os.scandir is the function that it knows.
    importlib.import_module("shutil")
    sys.detshim_stop_watching = watch_listings()
