"""JSON Lines past the first MiB: blocks, and the keys and values that come late."""

import json

import pyarrow.parquet as pq
import pytest
from server_support import served
from servers import settle

EARLY_ROWS = 6000
PADDING = "." * 200


def lines(early, late):
    return f'{{{early},"pad":"{PADDING}"}}\n' * EARLY_ROWS + last_line(late)


def last_line(late):
    return f'{{{late},"pad":"last"}}\n'


@pytest.fixture
def write(tmp_path):
    def write(early, late, name="in.jsonl"):
        (tmp_path / name).write_text(lines(early, late))
        return name

    return write


@pytest.mark.parametrize(
    ("early", "late", "predicate"),
    [
        ('"x":1', '"x":1.5', "x = 1.5"),
        ('"x":1', '"x":"1a"', "x = '1a'"),
        ('"x":null', '"x":7', "x + 1 > 5"),
        ('"x":""', '"x":"a"', "x <> ''"),
        ('"x":"2024-01-01"', '"x":"soon"', "x = 'soon'"),
        ('"x":1', '"y":2', "y = 2"),
        ('"x":[]', '"x":["a"]', "'a' IN x"),
        ('"x":[1]', '"x":["a"]', "'a' IN x"),
        ('"x":[1]', '"x":[1.5]', "1.5 IN x"),
        ('"x":null', '"x":[7]', "7 IN x"),
        ('"x":null', '"x":[7]', "len(x) = 1"),
        ('"x":1', '"y":[7]', "7 IN y"),
        ('"x":{"a":1}', '"x":{"b":{"c":2}}', "x.b.c = 2"),
        ('"x":{}', '"x":{"b":2}', "x.b = 2"),
        ('"x":1', '"x":{"a":2}', "x.a = 2"),
    ],
)
def test_a_late_value_or_key_is_found(bitfilter, write, early, late, predicate):
    assert bitfilter(write(early, late), "-p", predicate).text == last_line(late)


@pytest.mark.parametrize(
    ("early", "late", "last"),
    [
        ('"x":1', '"y":true', {"x": None, "y": True}),
        ('"x":1', '"x":"1"', {"x": "1"}),
        ('"x":{"a":1}', '"x":{"b":2}', {"x": {"a": None, "b": 2}}),
        ('"x":[]', '"x":[1]', {"x": [1]}),
        ('"x":[1]', '"x":[1.5]', {"x": [1.5]}),
        ('"x":[1]', '"x":7', {"x": "7"}),
    ],
)
def test_a_conversion_loses_nothing_late(bitfilter, tmp_path, write, early, late, last):
    bitfilter(write(early, late), "-o", "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet")[-1:].to_pylist() == [last | {"pad": "last"}]


def test_jobs_on_every_column_see_a_late_one(bitfilter, write):
    name = write('"x":1', '"x":1,"y":2')
    assert bitfilter(name, "--to=csv").lines[:: EARLY_ROWS + 1] == ["x,pad,y", "1,last,2"]
    assert bitfilter(name, "--describe").lines[-1].startswith("y,int64,1,")
    assert bitfilter(name, "--unique=*", "--to=csv").lines[0] == "x,pad,y"
    assert bitfilter(name, "--sort=pad DESC", "--top=1", "-o", "-", "--to=csv").lines[0][-1] == "y"
    table = write('"x":null', '"x":1,"y":2', "table.jsonl")
    assert bitfilter(f"--lookup=x={table}", stdin="x\n1\n").lines == ["x,pad,y", "1,last,2"]


def test_a_pipe_needs_a_type_only_for_a_late_key_that_matters(bitfilter):
    text = lines('"x":1', '"x":2,"y":{"z":3}')
    assert bitfilter(stdin=text).text == text
    assert bitfilter("--sum=x", stdin=text).lines[1] == f"{EARLY_ROWS + 1},{EARLY_ROWS + 2}"
    assert bitfilter("-s", "x,pad", stdin=text).lines[-1] == '{"x":2,"pad":"last"}'
    assert bitfilter("-n", stdin=text).lines[-1].endswith('"pad":"last","y":{"z":3}}')
    for job in "--to=csv", "--describe", "--add=y=1":
        bitfilter.fails(job, stdin=text, says=[f"line {EARLY_ROWS + 1} ", "--type y=string"])
    assert bitfilter("--to=csv", "--type=y=string", stdin=text).lines[-1] == '2,last,"{""z"":3}"'
    bitfilter.fails("--sum=y.z", stdin=text, says="--type KEY=TYPE")
    assert bitfilter("--sum=y.z", "--type=y.z=int8", stdin=text).lines[1].endswith(",3")


def test_a_misspelt_key_is_still_an_error(bitfilter, write):
    bitfilter.fails(write('"level":1', '"x":1'), "--sum=levle", says="did you mean 'level'")


@pytest.fixture
def folder(tmp_path, write):
    """Only the small file shows `err.code` at once."""
    for day in 1, 2:
        (tmp_path / "in" / f"day={day}").mkdir(parents=True)
    (tmp_path / "in" / "day=1" / "a.jsonl").write_text('{"x":1,"err":{"code":5,"a.b":1}}\n')
    write('"x":2', '"err":{"a.b":10,"code":7}', "in/day=2/b.jsonl")
    return "in"


JOB = ["-p", "err.code > 0", "--sum=err.code", '--sum="err.a.b"']


def test_a_key_of_one_file_is_looked_for_in_the_others(bitfilter, folder):
    assert bitfilter(folder, *JOB, "--type=day=int8").lines[1] == "2,12,11"
    assert bitfilter(folder, "--in=err.code=-", "-c", stdin="7\n").text == "1\n"
    for shard in 1, 2:
        bitfilter(folder, *JOB, f"--shard={shard}/2", "-o", f"{shard}.col")
    assert bitfilter("--merge", "1.col", "2.col", *JOB[2:]).lines[1] == "2,12,11"


def test_so_it_is_by_a_server(server, tmp_path, folder):
    settle(tmp_path / folder / "day=2")
    for _ in range(2):
        result = served(server, folder, *JOB)
        assert result.lines[1] == "2,12,11"
    assert result.cached == (4, 0)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("step", [-1, 0, 1])
def test_lines_are_numbered_wherever_a_block_ends(bitfilter, tmp_path, end, step):
    """The first line ends around the first MiB, and the second spans whole blocks."""
    rows = ['{"s":"' + "." * size + '"}' for size in ((1 << 20) - 9 + step, 1200000, 5)]
    (tmp_path / "in.jsonl").write_bytes(end.join([*rows, "{", rows[-1]]).encode())
    bitfilter.fails("in.jsonl", "-c", says="line 4 ")


@pytest.mark.parametrize("indent", [None, 1])
def test_an_array_of_many_blocks(bitfilter, tmp_path, indent):
    rows = [{"n": n, "o": {"s": '}\\"{]' * (n % 50)}} for n in range(15000)]
    text = json.dumps(rows, indent=indent)
    (tmp_path / "in.json").write_text(text)
    assert list(map(json.loads, bitfilter("in.json").lines)) == rows
    damaged = text.replace('"n": 14000', '"n": "14000')
    line = damaged[: damaged.index('"14000')].count("\n") + 1
    bitfilter.fails("-c", stdin=damaged, says=f"line {line} ")
