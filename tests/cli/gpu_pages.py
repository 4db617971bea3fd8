"""Has a GPU decode a file's pages, and reads from --stats what it did."""

import re
from dataclasses import dataclass

import pyarrow as pa
from parquet_support import assert_same_values


@dataclass
class Work:
    decoded: int
    expanded: int
    expanded_on_host: int
    host_chunks: int
    refused: int
    sent: int


def work_of(result):
    pages = re.search(
        r"pages: +(\d+) .*; (\d+) .*, (\d+) .*\nchunks: +(\d+) .*; (\d+)", result.stderr
    )
    sent = re.search(r"(\d+) bytes sent", result.stderr)
    return Work(*map(int, pages.groups()), int(sent[1]))


def every_value(command, path, names, *more, **options):
    """The predicate is true, but has the device decode each column, which is then written."""
    quoted = ['"{}"'.format(name.replace('"', '""')) for name in names]
    true = " OR ".join([f"{quoted[0]} IS NOT NULL", *(f"{name} IS NULL" for name in quoted)])
    job = (path, "-p", true, "--to", "arrow", *more)
    return command(*job, env={"BITFILTER_SKIPPING": "off"}, **options)


def decoded(gpu, path, names):
    result = every_value(gpu, path, names, "--stats")
    return pa.ipc.open_stream(result.stdout).read_all(), work_of(result)


def assert_kernels_decode(gpu, path, table):
    values, work = decoded(gpu, path, table.column_names)
    assert_same_values(values, table)
    assert (work.host_chunks, work.refused) == (0, 0)
    assert work.decoded >= table.num_columns
    return work


def assert_same_outcome(gpu, bitfilter, path, names):
    ours, theirs = (every_value(run, path, names, status=None) for run in (gpu, bitfilter))
    assert (ours.status, ours.stderr) == (theirs.status, theirs.stderr)
    assert ours.status == 2 or ours.stdout == theirs.stdout
    return ours.status == 2
