"""Sorted rows, by the rules of docs/order.md."""

import numpy as np
from groups import key_place
from random_expressions import Generator

from .cases import random_selection


def ranks(column, descends):
    """Of each row of the pool. NULL is the last in both directions."""
    places = list(map(key_place, column.values))
    known = sorted({*places} - {key_place(None)}, reverse=descends)
    rank_of = {place: rank for rank, place in enumerate(known)}
    return np.array([rank_of.get(place, len(known)) for place in places])


def add_keys(job):
    """Gives their columns and directions."""
    rng, keys = job.rng, []
    for _ in range(rng.choice([1, 1, 2, 3, 5])):
        if rng.random() < 0.3:
            key = job.draw(Generator.value, suits=lambda values: len({*values}) > 1)
        else:
            key = job.evaluate(rng.choice([*job.table.columns, *job.added]))
        direction = rng.choice(["", " ASC", " DESC", " desc"])
        job.flags.append(f"--sort={key.text}{direction}")
        keys.append((job.use(key), direction.upper() == " DESC"))
    return keys


def sort_job(job, count):
    rng, chosen = job.rng, random_selection(job)
    keys = add_keys(job)
    pool_ranks = [ranks(*key) for key in reversed(keys)]
    job.questions.append(("order", keys, np.lexsort(pool_ranks).tolist()))
    order = np.lexsort([rank[job.table.picks[chosen]] for rank in pool_ranks])
    if rng.random() < 0.3:
        offset = rng.choice([0, 1, 50, len(order)])
        job.flags.append(f"--offset={offset}")
        order = order[offset:]
    # A server leaves a job alone that has nothing to select.
    if rng.random() < 0.6 or not any(flag.startswith("--pred") for flag in job.flags):
        top = rng.choice([1, 3, 10, 100, 2000, 2**64 - 1])
        job.flags.append(f"--top={top}")
        order = order[: min(top, len(order))]
    lines = job.project(rng.choice([1, 2, 4]), numbered=rng.random() < 0.5)
    in_input_order = lines(chosen).split(b"\n")
    job.expect(None, b"".join([in_input_order[place] + b"\n" for place in order]))
    if rng.random() < 0.2:
        others = np.ones(len(chosen), bool)
        others[np.flatnonzero(chosen)[order]] = False
        job.expect("--rest", lines(others))
