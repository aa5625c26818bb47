"""A test adds to it at the comment below, and builds work.so from work.h."""
import ctypes
import os
import subprocess
import threading
import unittest

import pytest

growing_loop = ctypes.PyDLL(os.path.dirname(__file__) + "/work.so").call_growing_loop
table = []

# CROWDED


def count_to(limit):
    """
    >>> count_to(100)
    """
    for _ in range(limit):
        pass


@pytest.fixture
def costly():
    count_to(100000)
    yield
    count_to(100000)


def test_growing():
    growing_loop()


def test_heap():
    words = {str(number): [number] * number for number in range(200)}
    assert len(words) == 200


@pytest.mark.parametrize("limit", [100, 200])
def test_steady(costly, limit):
    count_to(limit)


def test_lazy():
    if not table:
        table.extend(range(100000))


def test_elsewhere_thread():
    thread = threading.Thread(target=count_to, args=[100000])
    thread.start()
    thread.join()


def test_elsewhere_child():
    subprocess.run(["awk", "BEGIN { for (i = 0; i < 200000; i++); }"], check=True)


def test_fixture(benchmark):
    count_to(100000)
    benchmark(count_to, 100)


def test_wants_variable():
    assert "SUITE_INPUT" in os.environ


@pytest.mark.skip
def test_skipped():
    pass


class Classic(unittest.TestCase):
    def setUp(self):
        count_to(100000)

    def test_steady(self):
        count_to(100)
