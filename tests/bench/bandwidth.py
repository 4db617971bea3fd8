"""How fast this machine's cores can read a file that is in the page cache."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BLOCK_BYTES = 1 << 20


def read_bandwidth(path: Path) -> float:
    """Bytes a second, in the best of three passes."""
    size, threads = path.stat().st_size, len(os.sched_getaffinity(0))
    with path.open("rb") as file, ThreadPoolExecutor(threads) as pool:

        def read_share(thread: int) -> None:
            block = bytearray(BLOCK_BYTES)
            for offset in range(thread * BLOCK_BYTES, size, threads * BLOCK_BYTES):
                os.preadv(file.fileno(), [block], offset)

        def one_pass() -> float:
            start = time.perf_counter()
            list(pool.map(read_share, range(threads)))
            return size / (time.perf_counter() - start)

        return max(one_pass() for _ in range(3))
