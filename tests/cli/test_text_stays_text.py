"""Nothing in a cell, a column's name or a file's name acts on a terminal, sheet or file system."""

import csv
import io
import json
import unicodedata

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from test_terminal import terminal  # noqa: F401

ODD = "\x1b]t\x07\x1b[2J\x9b\x7f\u202e\x08"
FORMULAS = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", "\r=1", " =1", '="a"', "=1,2", "=1;2"]


def controls(text):
    return [c for c in text if unicodedata.category(c) in ("Cc", "Cf") and c not in "\r\n"]


@pytest.fixture
def odd_files(tmp_path):
    table = pa.table({f"n{ODD}": [1, 2], "s": [ODD, "b"], "x": [1, 2]})
    pq.write_table(table, tmp_path / f"{ODD}.parquet")
    pyarrow.csv.write_csv(table, tmp_path / "in.csv")
    text = f"x,k{ODD}\n1,{ODD}\n2,b\n"
    (tmp_path / f"keys{ODD}.csv").write_text(text)
    (tmp_path / f"{ODD}.csv").write_text(f"title {ODD}\n\n{text}")


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ([f"{ODD}.parquet"], 0),
        ([f"{ODD}.parquet", "--schema"], 0),
        ([f"{ODD}.parquet", "--count-by", f's,"n{ODD}"'], 0),
        ([f"{ODD}.parquet", "--explain", "--stats", "-p", f"s = '{ODD}' OR \"n{ODD}\" > 1"], 0),
        (["in.csv", "--explain", "--lookup", f"x=keys{ODD}.csv"], 0),
        (["in.csv", "--min", "s"], 0),
        ([f"{ODD}.csv"], 0),
        ([f"{ODD}.parquet", "--to", "csv"], 0),
        ([f"{ODD}.parquet", "--to", "jsonl"], 0),
        (["in.csv", "--to", "tsv"], 0),
        (["in.csv", "-p", "s > 1"], 2),
        (["in.csv", "-p", f"'{ODD}' > >"], 2),
        (["in.csv", "-s", "n" + ODD[:-1]], 2),
        (["in.csv", "--type", "s=int8", "--sum", "s"], 2),
        (["in.csv", "-o", f"{ODD}/out.csv"], 2),
        (["in.csv", f"--{ODD}"], 2),
        (["in.csv", "--to", ODD], 2),
    ],
)
def test_a_terminal_gets_no_control_character(bitfilter, terminal, odd_files, arguments, status):  # noqa: F811
    streams = {"stdout": terminal.device, "stderr": terminal.device}
    bitfilter(*arguments, env={"NO_COLOR": "1"}, status=status, **streams)
    shown = terminal.finish()
    assert "]t" in shown
    assert controls(shown.replace("\t", "")) == []


def cells(result, delimiter=","):
    text = result.stdout.decode("utf-8-sig")
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))


@pytest.mark.parametrize("source", ["in.csv", "in.parquet"])
@pytest.mark.parametrize("to", [[], ["--to", "csv"], ["--to", "tsv"]])
def test_no_cell_or_name_runs_as_a_formula(bitfilter, tmp_path, source, to):
    table = pa.table({name: FORMULAS for name in FORMULAS})
    pq.write_table(table, tmp_path / "in.parquet")
    pyarrow.csv.write_csv(table, tmp_path / "in.csv")
    guarded = ["'" + formula for formula in FORMULAS]
    result = bitfilter(source, "--spreadsheet", *to)
    rows = [[cell] * len(guarded) for cell in guarded]
    assert cells(result, "\t" if "tsv" in to else ",") == [guarded, *rows]


@pytest.mark.parametrize(
    "job",
    [
        ["--count-by", "s"],
        ["--max", "s"],
        ["--add", "t=lower(s)", "-s", "t"],
        ["--lookup", "x=names.csv", "-s", "t"],
        ["--schema"],
    ],
)
def test_nor_does_a_summary_or_an_added_column(bitfilter, tmp_path, job):
    (tmp_path / "names.csv").write_text("x,t\n1,=1\n")
    rows = cells(bitfilter(*job, "--spreadsheet", stdin="x,s,=1\n1,=1,2\n"))
    assert "'=1" in sum(rows, []) and "=1" not in sum(rows, [])


def test_nor_does_a_formula_that_comes_late_among_numbers(bitfilter, tmp_path):
    (tmp_path / "in.csv").write_text("x,y\n" + "-1,1\n" * 300_000 + "=1+1,2\n")
    bitfilter("in.csv", "--spreadsheet", "-o", "out.csv")
    assert (tmp_path / "out.csv").read_text().endswith('\n"\'=1+1",2\n')


@pytest.mark.parametrize("name", ["../up", "..", "/tmp/a", "a/../../b"])
def test_a_partition_stays_inside_its_folder(bitfilter, tmp_path, name):
    values = ["../../up", "..", ".", "/etc", "a/../.."]
    pq.write_table(pa.table({"x": range(5), name: values}), tmp_path / "in.parquet")
    (tmp_path / "a" / "b").mkdir(parents=True)
    bitfilter("in.parquet", "--partition-by", name, "-o", "a/b/out")
    files = {path for path in tmp_path.rglob("*") if path.is_file()} - {tmp_path / "in.parquet"}
    assert [path.parents[1] for path in files] == [tmp_path / "a/b/out"] * len(values)
    assert sorted(cells(bitfilter("a/b/out", "-s", name))[1:]) == sorted([v] for v in values)


def test_a_name_that_is_not_utf8_still_gives_valid_json(bitfilter, tmp_path):
    (tmp_path / 'k"\udcff=a\\\udcfe').mkdir()
    (tmp_path / 'k"\udcff=a\\\udcfe' / "in.csv").write_text('"x""}\n{"\n1\n')
    line = bitfilter(".", "--to", "jsonl").text
    assert json.loads(line) == {'x"}\n{': 1, 'k"\ufffd': b"a\\\xfe".hex()}
