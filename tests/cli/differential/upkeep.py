"""A random selection, applied in place to copies of the table's files."""

import shutil

import numpy as np

from .columns import json_lines, json_members
from .ordering import add_keys
from .tables import NOT_IN_PARQUET
from .thinning import choose_key, firsts


def copy_inputs(job, way):
    """Gives the flags that the table's files need, and the copies' names."""
    table = job.table
    arguments = table.inputs(way.format)
    types, originals = arguments[: -len(table.parts)], arguments[-len(table.parts) :]
    folder = table.folder / job.name
    folder.mkdir()
    for original in originals:
        shutil.copy(table.folder / original, folder)
    return types, [f"{job.name}/{name}" for name in originals]


def check_in_place(job, runner, chosen):
    """The files must keep the oracle's rows, and an append of --rest must bring back the others."""
    if not any(flag.startswith(("--pred", "--in=", "--not-in", "--max")) for flag in job.flags):
        job.flags.append(f"--max-count={max(int(chosen.sum()), 1)}")
    if any(flag.startswith("--mask") for flag in job.flags):  # it is for one file only
        return
    if job.rng.random() < 0.3:
        order = add_keys(job) if job.rng.random() < 0.5 else []
        key_names, key = choose_key(job)
        job.flags.append(f"--unique={key_names}")
        chosen = firsts(job, chosen, key, order)
    table, run, way = job.table, runner.command, runner.ways(job, in_place=True)[0]
    types, files = copy_inputs(job, way)

    names = job.rng.sample([name for name in table.columns if name != NOT_IN_PARQUET], 4)
    members = json_members({name: table.columns[name] for name in names})
    shown = [f"--select={','.join(names)}", "--to=jsonl"]
    place = job.name
    if way.uploads:
        place = runner.bucket.put_folder(f"{job.name}/", table.folder / job.name).rstrip("/")
        files = [runner.bucket.url(file) for file in files]
        runner.counts["commands", "in place in a bucket"] += 1
    rest = f"--rest={place}/rest.col"
    flags = [*job.flags, *types, f"--threads={way.threads}", "--with-filename", "--row-number"]
    flags.append(f"--select={','.join([*names, *job.added, 'filename'])}")
    changes = run(*flags, *files, "--in-place", rest, env={"BITFILTER_ISA": way.isa}).lines[1:]

    ends = np.cumsum([len(part) for part in table.parts])
    pieces = zip(files, np.split(chosen, ends[:-1]), strict=True)
    assert changes == [f"{f},{kept.sum()},{(~kept).sum()}" for f, kept in pieces if not kept.all()]
    assert run(*types, *shown, *files).stdout == json_lines(members[n] for n in table.picks[chosen])

    removed = table.picks[~chosen]
    for half in f"row < {len(chosen) // 2}", f"row >= {len(chosen) // 2}":
        target = ["--partition-by=filename", "--append", "--to=col", f"--output={place}/back"]
        run(f"{place}/rest.col", f"--pred={half}", *target)
    assert run(f"{place}/back", *shown).stdout == json_lines(members[n] for n in removed)
    runner.counts["in place", "oracle"] += 1
