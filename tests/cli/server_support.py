"""What the server's own tests share."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa


@dataclass
class Served:
    """A job that the server answered, and the figures of --stats."""

    lines: list
    cached: tuple  # columns, key tables
    added: tuple
    not_kept: int
    stats: str


def served(server, *args):
    result = server.client(*args, "--stats")
    assert "server:  used" in result.stderr, result.stderr
    figures = re.search(
        r"cached: +(\d+) col.* (\d+) key.*\nadded: +(\d+) col.* (\d+) key.*; (\d+) files",
        result.stderr,
    )
    numbers = tuple(map(int, figures.groups()))
    return Served(result.lines, numbers[:2], numbers[2:4], numbers[4], result.stderr)


def passed_over(command, *args, because, **options):
    result = command(*args, "--stats", **options)
    assert re.search(f"server:  passed over: .*{because}", result.stderr), result.stderr
    return result.lines


def save(command, name, values):
    np.save(command.folder / name, values)
    return name


def sample_table(rows):
    random = np.random.default_rng(5)
    return pa.table(
        {
            "id": np.arange(rows) * 7,
            "x": pa.array(random.integers(0, 1000, rows), mask=random.random(rows) < 0.1),
            "price": random.integers(0, 10_000, rows) / 4,  # so that sums are exact
            "mode": pa.array(["AIR", "RAIL", "SHIP"]).take(random.integers(0, 3, rows)),
            "note": [f"note {row * 7919 % 10_007}" for row in range(rows)],
            "at": pa.array(random.integers(0, 1 << 40, rows), pa.timestamp("ms", "UTC")),
        }
    )
