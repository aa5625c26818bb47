"""The plugin of `detshim bench` for pytest. It either lists the tests, or measures one."""

import ctypes
import functools
import gc
import inspect
import json
import os
import sys

import pytest
from _pytest.runner import runtestprotocol

# Programs that the tests start see none of this.
LIST_PATH = os.environ.pop("PYTEST_DETSHIM_LIST", None)
WARM_PASSES = int(os.environ.pop("PYTEST_DETSHIM_WARMUP", 0))
ITERATIONS = int(os.environ.pop("PYTEST_DETSHIM_ITERATIONS", 1))
os.environ.pop("PYTEST_PLUGINS", None)
os.environ.pop("PYTHONPYCACHEPREFIX", None)
os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
os.environ["PYTHONPATH"] = os.environ["PYTHONPATH"].replace(os.path.dirname(__file__), "").rstrip(":")

SELECTING_OPTIONS = ("-k", "-m", "--deselect")
measuring = False
skipped = False


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config):
    """pytest-xdist would run the test elsewhere, and pytest-benchmark make a folder in the project."""
    config.option.benchmark_storage = os.path.join(os.path.dirname(__file__), "storage")
    if hasattr(config.option, "numprocesses"):
        config.option.numprocesses, config.option.dist = 0, "no"


def options_without_selection(config):
    words = list(config.invocation_params.args)
    for path in config.option.file_or_dir or ():
        if path in words:
            del words[len(words) - 1 - words[::-1].index(path)]
    kept = []
    remaining = iter(words)
    for word in remaining:
        if word in SELECTING_OPTIONS:
            next(remaining, None)
        elif not word.startswith(SELECTING_OPTIONS):
            kept.append(word)
    return kept


def pytest_collection_finish(session):
    if not LIST_PATH:
        return
    config = session.config
    tests = [
        [item.nodeid, "::".join([str(item.path), *item.nodeid.split("::", 1)[1:]])]
        for item in session.items
    ]
    listing = {
        "given": config.invocation_params.args,
        "options": [*options_without_selection(config), f"--rootdir={config.rootpath}"],
        "tests": tests,
    }
    with open(LIST_PATH, "w", encoding="utf-8") as file:
        json.dump(listing, file)


def pytest_configure(config):
    """The test's own path comes last, and a script that starts pytest may have added others."""
    if not LIST_PATH:
        del config.args[:-1]


def settle():
    """Leaves the collector, the cache of attributes and the heap as other tests cannot have."""
    gc.collect()
    gc.freeze()
    gc.collect()
    getattr(sys, "_clear_internal_caches", getattr(sys, "_clear_type_cache", None))()
    ctypes.pythonapi.detshim_benchmark_settle()


def pytest_collectstart(collector):
    """The test's module is about to be imported, after pytest has searched the folders above it."""
    if not LIST_PATH and isinstance(collector, pytest.Module):
        settle()


@functools.lru_cache(maxsize=None)
def caller():
    """A function of (function, args, kwargs), of which the shim measures only the inner call."""
    run_pass = ctypes.pythonapi.detshim_benchmark_pass
    run_pass.argtypes = [ctypes.c_void_p, *[ctypes.py_object] * 3]
    run_pass.restype = ctypes.py_object
    return functools.partial(run_pass, ctypes.pythonapi.PyObject_Call)


class Benchmark:
    """Stands in for the `benchmark` fixture of pytest-benchmark and pytest-codspeed."""

    def __init__(self):
        self.extra_info = {}

    def __call__(self, function, /, *args, **kwargs):
        return self.pedantic(function, args, kwargs)

    def pedantic(self, target, args=(), kwargs=None, setup=None, teardown=None, **_):
        for index in range(ITERATIONS if measuring else 1):
            if measuring and index == 0:
                settle()
            given = setup() if setup else None
            own_args, own_kwargs = given or (args, kwargs or {})
            if measuring:
                result = caller()(target, tuple(own_args), dict(own_kwargs))
            else:
                result = target(*own_args, **own_kwargs)
            if teardown:
                teardown(*own_args, **own_kwargs)
        return result


def measured(function):
    @functools.wraps(function)
    def call(*args, **kwargs):
        run_pass = caller()
        settle()
        return run_pass(function, args, kwargs)

    return call


@pytest.hookimpl(hookwrapper=True, trylast=True)
def pytest_runtest_call(item):
    """A coroutine or a doctest is measured together with what runs it."""
    fixture = getattr(item, "funcargs", {}).get("benchmark")
    if hasattr(fixture, "pedantic"):
        fixture.skipped = True  # or its plugin warns that it was not used
        item.funcargs["benchmark"] = Benchmark()
    elif measuring and isinstance(item, pytest.Function) and not inspect.iscoroutinefunction(item.obj):
        item.obj = measured(item.obj)
    elif measuring:
        item.runtest = measured(item.runtest)
    yield


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item):
    """A warm pass has fixtures of its own, but for those of the class, the module and above."""
    global measuring
    getattr(sys, "detshim_stop_watching", lambda: None)()  # see pytest_startup.py
    settle()
    doctest = getattr(item, "dtest", None)
    for _ in range(WARM_PASSES):
        names = dict(doctest.globs) if doctest else {}
        reports = runtestprotocol(item, log=False, nextitem=item.parent)
        if doctest:
            doctest.globs.update(names)  # running it has cleared them
        if not all(report.passed for report in reports):
            for report in reports:
                item.ihook.pytest_runtest_logreport(report=report)
            return True
    measuring = True
    return None


def pytest_runtest_logreport(report):
    global skipped
    skipped = skipped or report.skipped


def pytest_unconfigure():
    if skipped:
        print("\ndetshim: skipped")
