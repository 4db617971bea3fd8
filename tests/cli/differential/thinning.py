"""--sample, --unique and the unique rule, by the rules of docs/duplicates.md."""

import numpy as np
from groups import sampled_rows
from random_expressions import Generator

from .cases import random_selection
from .columns import json_lines
from .ordering import add_keys, ranks
from .summaries import write_summary


def choose_key(job):
    """Gives its columns' names, and the columns."""
    names = job.rng.sample([*job.table.columns, *job.added], job.rng.choice([1, 1, 2, 3]))
    return ",".join(names), [job.columns[name] for name in names]


def in_order(job, rows, order):
    pool_ranks = [ranks(*key)[job.table.picks[rows]] for key in reversed(order)]
    return rows[np.lexsort([rows, *pool_ranks])]


def firsts(job, chosen, key, order=()):
    rows = in_order(job, np.flatnonzero(chosen), order)
    groups = np.stack([ranks(column, False) for column in key], 1)[job.table.picks[rows]]
    job.questions.append(("firsts", key, order))
    return np.isin(np.arange(len(chosen)), rows[np.unique(groups, axis=0, return_index=True)[1]])


def take_sample(job, chosen):
    count, seed = int(chosen.sum()), job.rng.getrandbits(64)
    size = max(job.rng.choice([1, 40, count // 2, count - 1, count + 1]), 1)
    job.flags += [f"--sample={size}", f"--seed={seed}"]
    return np.isin(np.arange(len(chosen)), sampled_rows(np.flatnonzero(chosen), size, seed))


def check_unique_rule(job, chosen, lines):
    names, key = choose_key(job)
    passed = firsts(job, chosen, key)
    job.flags.append(f"--rule=u=unique({names})")
    tally = f'"pass":{passed.sum()},"fail":{chosen.sum() - passed.sum()},"null":0'
    job.expect(None, json_lines([f'"rule":"u",{tally}']))
    job.expect("--passed", lines(passed))


def thinning_job(job, count):
    rng, chosen = job.rng, random_selection(job)
    result = rng.choice(["rows", "sorted rows", "sorted rows", "counters", "rule"])
    if rng.random() < 0.3:
        chosen = take_sample(job, chosen)
    order = add_keys(job) if result == "sorted rows" else []
    if result != "rule" or rng.random() < 0.3:
        names, key = choose_key(job)
        job.flags.append(f"--unique={names}")
        chosen = firsts(job, chosen, key, order)
    lines = job.project(rng.choice([1, 2]), numbered=rng.random() < 0.5)
    if result == "counters":
        write_summary(job, chosen, [], [job.draw(Generator.value)])
    elif result == "rule":
        check_unique_rule(job, chosen, lines)
    else:
        rows = np.flatnonzero(chosen)
        line_of = dict(zip(rows, lines(chosen).split(b"\n"), strict=False))
        job.expect(None, b"".join([line_of[row] + b"\n" for row in in_order(job, rows, order)]))
    if result == "counters" or rng.random() < 0.3:
        job.expect("--rest", lines(~chosen))
