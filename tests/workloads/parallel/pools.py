"""Usage: pools.py threads|processes"""
import multiprocessing
import sys
from concurrent.futures import ThreadPoolExecutor


def work(size: int) -> int:
    return len({str(n * n % 9973) for n in range(size * 10000)})


if __name__ == "__main__":
    with ThreadPoolExecutor(4) if sys.argv[1] == "threads" else multiprocessing.Pool(3) as pool:
        print(list(pool.map(work, range(8))))
