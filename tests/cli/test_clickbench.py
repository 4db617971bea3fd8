"""Each of ClickBench's query shapes is one command, and gives DuckDB's answer."""

import csv
import io
import shlex
import sys

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from conftest import ROOT

sys.path.append(str(ROOT / "tests" / "bench"))
from answers import compare  # noqa: E402
from click_log import draw_hits  # noqa: E402
from job import printable  # noqa: E402
from jobs_clickbench import USER, make_jobs  # noqa: E402

JOBS = make_jobs(shrink=1000)
DRAWN = 150_000


@pytest.fixture(scope="module")
def hits(tmp_path_factory):
    """A sample with more than its share of the rows that the rarer conditions ask for."""
    columns = draw_hits(0, DRAWN, DRAWN)
    columns["url"] = pc.replace_substring(columns["url"], "a.com", "google.com")
    table = pa.table(columns)
    wanted = (np.arange(DRAWN) % 20 == 0) | (table["user"].to_numpy() == USER)
    wanted |= pc.match_substring(table["title"], "Google").to_numpy()
    wanted |= (table["counter"].to_numpy() == 62) & (np.arange(DRAWN) % 2 == 0)
    path = tmp_path_factory.mktemp("hits") / "hits.parquet"
    pq.write_table(table.filter(wanted), path, row_group_size=4000)
    return path


@pytest.mark.parametrize("name", JOBS)
def test_one_command_gives_duckdbs_answer(on_device, hits, name):
    job = JOBS[name]
    with duckdb.connect() as connection:
        expected = connection.execute(f"WITH t AS (FROM '{hits}') {job.sql}").fetchall()
    assert expected not in ([], [(0,)])
    printed = on_device(*shlex.split(job.arguments), hits, "--to=csv").text
    compare(list(csv.reader(io.StringIO(printed)))[1:], printable(expected))
