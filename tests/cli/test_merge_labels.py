"""--merge takes complete sets of shards, and summaries that are no shard's."""

import os
import shutil
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

RELEASED = Path(__file__).parents[2] / "data" / "summaries"
COUNTER = ("--count-by", "k")
MERGE = ("--merge", *COUNTER)


def write_day(path, first=1):
    path.parent.mkdir(exist_ok=True)
    table = pa.table({"k": [first, 2] * 3, "x": range(6)})
    pq.write_table(table, path, row_group_size=2)


@pytest.fixture
def shards(bitfilter):
    """Runs some shards of a job, by default on t.parquet. Gives their summaries' names."""
    write_day(bitfilter.folder / "t.parquet")
    made = []

    def run(numbers, *args, of=3, to="col", inputs=("t.parquet",), **options):
        for number in numbers:
            made.append(f"s{len(made) + 1}.{to}")
            job = (*inputs, *COUNTER, *args, "--shard", f"{number}/{of}", "-o", made[-1])
            bitfilter(*job, **options)
        return made[-len(numbers) :]

    return run


@pytest.mark.parametrize("to", ["col", "parquet", "arrow", "arrows", "csv", "tsv.gz"])
def test_a_missing_or_repeated_shard_is_refused_even_if_it_has_no_rows(bitfilter, shards, to):
    first, empty, last = shards([1, 2, 3], "-p", "x < 2 OR x > 3", to=to)
    assert bitfilter(*MERGE, last, first, empty).lines == ["k,count", "1,2", "2,2"]
    bitfilter.fails(*MERGE, first, last, says=f"shard 2/3 of the job that wrote {first} is missing")
    bitfilter.fails(*MERGE, first, says=["shard 2/3", "and 1 more"])
    shutil.copy(bitfilter.folder / empty, bitfilter.folder / f"copy.{to}")
    again = (first, empty, last, f"copy.{to}")
    bitfilter.fails(*MERGE, *again, says=f"{empty} and copy.{to} are both shard 2/3")


@pytest.mark.parametrize(
    ("to", "read"),
    [("parquet", pl.read_parquet), ("arrow", pl.read_ipc), ("csv", pl.read_csv)],
)
def test_a_summary_is_an_ordinary_table(bitfilter, shards, to, read):
    frame = read(bitfilter.folder / shards([1], to=to)[0])
    assert frame.select("k", "count").rows() == [(1, 1), (2, 1)]
    assert [name[:20] for name in frame.columns[2:]] == ["bitfilter.shard=1/3-"] * (to == "csv")


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("-p x>0", "-p x>1"),
        ("-p x>0", "-p x>0 -v"),
        ("--sum=x~AS~s", "--sum=k~AS~s"),
        ("--add y=1 --sum y", "--add y=2 --sum y"),
        ("--in x=a.csv", "--in x=b.csv"),
        ("--in x=a.csv", "--in k=a.csv"),
        ("--in x=a.csv", "--in x=a.csv --nulls-equal"),
        ("--mask a.bitmap", "--mask b.bitmap"),
        ("-p x>0", "-p x>0 --rest rest.col"),
    ],
)
def test_shards_with_other_options_are_refused(bitfilter, shards, ours, theirs):
    for name, value in {"a": 1, "b": 2}.items():
        (bitfilter.folder / f"{name}.csv").write_text(f"{value}\n")
        (bitfilter.folder / f"{name}.bitmap").write_bytes(bytes([value]))
    names = [
        shards([number], *(word.replace("~", " ") for word in args.split()), of=2)[0]
        for number, args in enumerate([ours, theirs], 1)
    ]
    bitfilter.fails(*MERGE, *names, says=["is missing", "different job, with other options"])


def test_shards_of_other_inputs_or_of_another_number_are_refused(bitfilter, shards):
    halves, thirds = shards([1, 2], of=2), shards([1, 2, 3])
    bitfilter.fails(*MERGE, halves[0], thirds[1], says="the summaries of one run")
    bitfilter.fails(*MERGE, *halves, *thirds, says="the summaries of one run")
    bitfilter.fails(*MERGE, *halves, *halves, says="both shard 1/2")
    write_day(bitfilter.folder / "copy.parquet")
    elsewhere = shards([2], inputs=["copy.parquet"])
    bitfilter.fails(*MERGE, halves[0], *elsewhere, says="another number of shards")
    write_day(bitfilter.folder / "t.parquet", first=3)
    bitfilter.fails(*MERGE, halves[0], *shards([2], of=2), says="with other inputs")


def test_hosts_may_differ_in_paths_times_and_how_they_run(bitfilter, shards):
    folder = bitfilter.folder
    write_day(folder / "mount" / "renamed.parquet")
    os.utime(folder / "mount" / "renamed.parquet", (0, 0))
    for name in ("a.csv", "b.csv"):
        (folder / name).write_text("0\n3\n4\n")
    names = shards([1], "--in", "x=a.csv", "-j1", "--top", 1)
    names += shards([2], "--in", "x=b.csv", "--device=auto", "--memory=1G", inputs=["mount"])
    with (folder / "t.parquet").open("rb") as table:
        names += shards([3], "--in=x=./a.csv", "--no-server", inputs=[], stdin=table, to="arrow")
    assert bitfilter(*MERGE, *names).lines == ["k,count", "1,2", "2,1"]


@pytest.mark.parametrize("to", ["col", "csv"])
def test_the_sets_of_several_days_merge_with_each_other_and_with_merged_ones(bitfilter, shards, to):
    write_day(bitfilter.folder / "same.parquet")
    write_day(bitfilter.folder / "other.parquet", first=3)
    days = [
        shards([1, 2], of=2, to=to, inputs=[f"{day}.parquet"]) for day in ("t", "same", "other")
    ]
    names = [name for day in days for name in day]
    expected = ["k,count", "1,6", "2,9", "3,3"]
    assert bitfilter(*MERGE, *names).lines == expected
    bitfilter.fails(*MERGE, *names[:-1], says=f"shard 2/2 of the job that wrote {names[-2]}")
    bitfilter.fails(*MERGE, *names[1:], says="both shard 2/2")
    bitfilter(*MERGE, *days[0], "-o", f"merged.{to}")
    bitfilter("same.parquet", *COUNTER, "-o", f"whole.{to}")
    assert bitfilter(*MERGE, f"merged.{to}", f"whole.{to}", *days[2]).lines == expected


@pytest.mark.parametrize("to", ["col", "parquet", "arrow", "csv"])
def test_summaries_that_are_rewritten_as_one_table_lose_their_labels(bitfilter, shards, to):
    bitfilter(*shards([1, 2], to=to), "-o", f"some.{to}")
    assert bitfilter(*MERGE, f"some.{to}").lines == ["k,count", "1,2", "2,2"]


@pytest.mark.parametrize("label", ["0/1-0-0-0", "2/1-0-0-0", "1/1-0-0", "1/1-0-0-0-0", "one"])
def test_a_damaged_label_is_refused(bitfilter, label):
    summary = f"k,count,bitfilter.shard={label}\n1,2,\n"
    bitfilter.fails(*MERGE, stdin=summary, says="its label, bitfilter.shard, is damaged")


@pytest.mark.parametrize("to", ["col", "parquet", "arrow", "csv"])
def test_summaries_from_before_labels_merge(bitfilter, to):
    job = ("--count-by", "city", "--sum", "x")
    merged = bitfilter("--merge", *job, *RELEASED.glob(f"*.{to}"))
    assert merged.text == bitfilter(*job, RELEASED.parent / "in.col").text


@pytest.mark.parametrize("to", ["col", "parquet", "arrow", "csv"])
def test_released_summaries_with_labels_merge(bitfilter, to):
    job = "--count-by city --sum x --avg price --stddev x --count-distinct item --quantile 0.5=x"
    merged = bitfilter("--merge", *job.split(), *RELEASED.glob(f"labelled/*.{to}"))
    assert merged.text == bitfilter(*job.split(), *[RELEASED.parent / "in.col"] * 2).text
