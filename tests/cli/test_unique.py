"""--unique, and the rule of that name."""

import gzip
import os
import random
import threading

import numpy as np
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
from conftest import command_on
from groups import COLUMNS, first_rows, typed_result, write_mixed_table

VISITS = "id,at,page\n7,3,a\n8,1,b\n7,9,c\n,2,d\n8,1,e\n,5,f\n"
SPILL = {"BITFILTER_SPILL": "always"}


@pytest.fixture(scope="module")
def mixed(pytestconfig, tmp_path_factory):
    return write_mixed_table(command_on("cpu", pytestconfig, tmp_path_factory.mktemp("mixed")))


@pytest.fixture
def visits(tmp_path):
    (tmp_path / "visits.csv").write_text(VISITS)
    return "visits.csv"


def kept_rows(command, *arguments, **options):
    bitmap = command(*arguments, "--to=bitmap", **options).stdout
    return np.flatnonzero(np.unpackbits(np.frombuffer(bitmap, "u1"), bitorder="little")).tolist()


def pages(result):
    return "".join(line[-1] for line in result.lines[1:])


@pytest.mark.parametrize("keys", [*COLUMNS, "flag,i8", "name,f64,wide"])
def test_the_first_row_of_each_key_stays(on_device, mixed, keys):
    paths, columns = mixed
    assert kept_rows(on_device, *paths, "--unique", keys) == first_rows(columns, keys.split(","))


def sort_flag(order):
    return "--sort=" + ",".join(name + " DESC" * descends for name, descends in order)


# Ranks of 64 bits, of 128, and of bytes.
ORDERS = [[(name, place % 2 == 0)] for place, name in enumerate(COLUMNS)]
ORDERS += [
    [(name, not descends)] for [(name, descends)] in ORDERS if name in ("u64", "f64", "name")
]
ORDERS += [
    [("flag", True), ("i8", False), ("u16", True)],
    [("u8", False), ("f32", True)],
    [("flag", False), ("i64", True), ("f64", False), ("u64", True)],
    [("blob", True), ("i8", True), ("wide", False)],
]


@pytest.mark.parametrize("order", ORDERS, ids=sort_flag)
def test_with_an_order_the_first_in_that_stays(on_device, mixed, order):
    paths, columns = mixed
    got = kept_rows(on_device, *paths, "--add=k=n%1500", "--unique=k", sort_flag(order))
    keyed = columns | {"k": [n % 1500 for n in columns["n"]]}
    assert got == first_rows(keyed, ["k"], order=order)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--unique id", "abd"),
        ("--unique id --unique at", "abcdf"),
        ("--unique id -p at>1", "ad"),
        ("--unique id -p at<3 -v", "af"),
        ("--unique id -m 3", "ab"),
        ("--unique id --sort=-at", "cfb"),
        ("--unique id --sort=-at --offset 1 --top 1", "f"),
        ("--unique id --sort=-at --top 2 --rest rest.csv", "cf"),
        ("--add odd=at%2 --unique odd -s page", "ad"),
    ],
)
def test_it_comes_after_the_selection(on_device, visits, flags, expected):
    assert pages(on_device(visits, *flags.split())) == expected


def test_all_that_follows_sees_only_the_rows_that_stay(on_device, visits, tmp_path):
    unique = (visits, "--unique", "id")
    result = on_device(*unique, "--sum", "at", "--rest", "rest.csv", "-n")
    assert result.lines == ["count,sum(at)", "3,6"]
    assert (tmp_path / "rest.csv").read_text() == "row,id,at,page\n2,7,9,c\n4,8,1,e\n5,,5,f\n"
    assert on_device(*unique, "--rule", "late=at>1").lines[1] == "late,2,1,0"
    on_device(*unique, "--partition-by", "at", "-o", "parts")
    assert sorted(os.listdir(tmp_path / "parts")) == ["at=1", "at=2", "at=3"]
    on_device("--unique", "id", "-q", stdin=VISITS)
    on_device(*unique, "-q", "-p", "at>9", status=1)


def test_whole_rows_of_text_keep_their_bytes(bitfilter):
    lines = [
        'a,"b c",day\r\n',
        '1.50,"x",01/02/2024\r\n',
        "1.5,x,01/02/2024\r\n",
        "1.50,x,02/01/2024\r\n",
    ]
    result = bitfilter("--unique", "*", stdin="".join(lines))
    assert result.text == lines[0] + lines[1] + lines[3]


def test_a_column_may_be_called_star(bitfilter):
    assert bitfilter("--unique", '"*"', stdin="*,b\n1,2\n1,3\n").lines == ["*,b", "1,2"]


def test_a_whole_row_may_be_wider_than_a_counter_takes(on_device, tmp_path):
    rng = random.Random(2)
    columns = {f"c{n}": [n] * 3000 for n in range(62)}
    for name, values in enumerate(
        [[0, 1], [None, 0], ["", "\0", "a"], ["", None, "a"], [0.0, -0.0]]
    ):
        columns[f"d{name}"] = rng.choices(values, k=3000)
    pq.write_table(pa.table(columns), tmp_path / "wide.parquet", row_group_size=20)
    rows = [row for row, kept in enumerate(columns["d0"]) if kept]
    expected = first_rows(columns, list(columns), rows)
    assert kept_rows(on_device, "wide.parquet", "-p", "d0=1", "--unique", "*") == expected


@pytest.mark.parametrize("write", [pq.write_table, pyarrow.feather.write_feather])
def test_nested_values_are_keys(on_device, tmp_path, write):
    tags = [[1], [], None, [1, 2], [1], [None], [], None, [1, 2]]
    points = [{"x": "a"}] * 8 + [{"x": None}]
    write(pa.table({"tags": tags, "point": points}), tmp_path / "nested")
    assert kept_rows(on_device, "nested", "--unique", "tags") == [0, 1, 2, 3, 5]
    assert kept_rows(on_device, "nested", "--unique", "*") == [0, 1, 2, 3, 5, 8]


def test_nested_keys_are_equal_across_formats_and_widths(bitfilter, tmp_path):
    pq.write_table(pa.table({"l": [[1], [2, 3], None]}), tmp_path / "a.parquet")
    narrow = pa.table({"l": pa.array([[2, 3], None, []], pa.list_(pa.int8()))})
    pq.write_table(narrow, tmp_path / "b.parquet")
    pyarrow.feather.write_feather(narrow, tmp_path / "c.arrow")
    for names in "a.parquet b.parquet c.arrow", "c.arrow b.parquet a.parquet":
        assert bitfilter(*names.split(), "--unique=l", "-c").lines == ["4"]


def test_spilling_changes_nothing(on_device, mixed):
    paths, columns = mixed
    rows = [row for row, lot in enumerate(columns["lot"]) if lot > 9]
    flags = (*paths, "-p", "lot>9", "--unique", "i32,name", "--rule", "u=unique(u8)", "-sn")
    on_device(*flags, "--passed", "passed.parquet", env=SPILL)
    expected = first_rows(columns, ["u8"], first_rows(columns, ["i32", "name"], rows))
    assert pq.read_table(on_device.folder / "passed.parquet")["n"].to_pylist() == expected


@pytest.mark.unserved
def test_more_keys_than_fit_in_memory(bitfilter, tmp_path):
    rows = np.arange(3_000_000)
    table = pa.table({"k": rows % 2_000_000 * 1_000_003, "at": rows})
    pq.write_table(table, tmp_path / "in.parquet", row_group_size=50_000, compression="none")
    flags = ("in.parquet", "--unique=k", "--sort=at DESC", "--memory=48M", "-j2", "--stats")
    result = bitfilter(*flags, "--to=bitmap")
    assert result.stdout == np.packbits(rows >= 1_000_000, bitorder="little").tobytes()
    assert "spilled:" in result.stderr


def test_files_that_their_paths_rule_out_leave_the_others_their_rows(bitfilter, tmp_path):
    for day, text in enumerate(["id\n1\n2\n", "id\n3\n3\n2\n", "id\n9\n", "id\n2\n4\n"]):
        (tmp_path / f"lake/day={day}").mkdir(parents=True)
        (tmp_path / f"lake/day={day}/a.csv").write_text(text)
    flags = ("lake", "-p", "day IN (1, 3)", "--unique", "id")
    assert bitfilter(*flags).lines == ["id,day", "3,1", "2,1", "4,3"]
    assert bitfilter(*flags, "-nsid").lines == ["row,id", "2,3", "4,2", "7,4"]


# ---- Pipes, and inputs that change


@pytest.mark.parametrize("form", ["csv", "gzip", "parquet", "arrow", "col"])
def test_a_pipe_works_as_a_file_does(bitfilter, visits, form):
    piped = (
        gzip.compress(VISITS.encode()) if form == "gzip" else bitfilter(visits, "--to", form).stdout
    )
    assert pages(bitfilter("--unique", "id", "--to=csv", stdin=piped)) == "abd"


def test_pipes_and_files_mix(bitfilter, visits, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    writer = threading.Thread(target=(tmp_path / "fifo").write_text, args=["id,at,page\n8,0,x\n"])
    writer.start()
    result = bitfilter("fifo", visits, "-", "--unique", "id", stdin="id,at,page\n7,0,y\n1,0,z\n")
    writer.join()
    assert pages(result) == "xadz"


def test_a_pipe_that_is_empty_or_has_no_room_is_an_error(bitfilter):
    bitfilter.fails("--sample", 1, says="standard input: it is empty")
    bitfilter.fails(
        "--sample", 1, stdin=VISITS, env={"TMPDIR": "/absent"}, says=["/absent", "TMPDIR"]
    )


def test_a_key_that_outgrows_its_type_starts_the_job_again(bitfilter, tmp_path):
    (tmp_path / "late.csv").write_text("k\n" + "1\n" * 2_000_000 + "1.0\nx\n")
    assert bitfilter("late.csv", "--unique", "k").lines == ["k", "1", "1.0", "x"]


@pytest.mark.unserved
def test_an_input_that_changes_is_an_error(bitfilter, visits, tmp_path):
    """The job has seen its inputs by the time it opens the key file."""
    os.mkfifo(tmp_path / "keys")

    def replace_input():
        with open(tmp_path / "keys", "w") as keys:
            (tmp_path / "new").write_text(VISITS.replace("7,3", "6,3"))
            (tmp_path / "new").rename(tmp_path / visits)
            keys.write("id\n7\n")

    writer = threading.Thread(target=replace_input)
    writer.start()
    bitfilter.fails(visits, "--in", "id=keys", "--unique", "id", says="visits.csv: it changed")
    writer.join()


# ---- Shards, and --in-place


def test_shards_keep_the_rows_that_the_whole_job_does(on_device, mixed):
    paths, columns = mixed
    shards = [typed_result(on_device, *paths, "--unique=i16", f"--shard={k}/3") for k in (1, 2, 3)]
    assert [n for shard in shards for n in shard["n"].to_pylist()] == first_rows(columns, ["i16"])


def test_merged_rules_count_duplicates_across_shards(bitfilter, mixed):
    paths, columns = mixed
    rule, rows = "--rule=u=unique(lot)", len(columns["n"])
    for k in 1, 2:
        bitfilter(*paths, rule, f"--shard={k}/2", "-o", f"{k}.col")
    merge = ("--merge", "1.col", "2.col", rule)
    assert bitfilter(*merge, "--max-fail=99.5%").lines[1] == f"u,100,{rows - 100},0"
    bitfilter(*merge, "--max-fail=98%", status=1)


@pytest.fixture
def lake(tmp_path):
    (tmp_path / "lake").mkdir()
    for name, ids in {"a": [1, 2], "b": [2, 3, 3], "c": [1]}.items():
        table = pa.table({"id": ids, "at": [f"{name}{row}" for row in range(len(ids))]})
        pq.write_table(table, tmp_path / f"lake/{name}.parquet")
    return "lake"


def test_a_lake_loses_its_duplicates_in_place(on_device, lake, tmp_path):
    job = (lake, "--unique", "id", "--in-place", "--rest", "rest.csv")
    assert on_device(*job).lines[1:] == ["lake/b.parquet,1,2", "lake/c.parquet,0,1"]
    assert on_device(*job).lines[1:] == []
    assert on_device(lake).lines[1:] == ["1,a0", "2,a1", "3,b1"]
    assert (tmp_path / "rest.csv").read_text() == "id,at\n2,b0\n3,b2\n1,c0\n"


def test_in_place_an_order_chooses_the_row_and_moves_none(bitfilter, lake):
    bitfilter(lake, "--add=late=at", "--sort=late DESC", "--unique=id", "--in-place")
    assert bitfilter(lake).lines[1:] == ["2,b0", "3,b2", "1,c0"]


def test_in_place_refuses_what_would_lose_rows_that_are_no_duplicates(bitfilter, lake, tmp_path):
    job = (lake, "--unique", "id", "--in-place")
    bitfilter.fails(*job, "--shard=1/2", says="drop --shard")
    bitfilter.fails(*job, "lake/a.parquet", says="are the same file")
    bitfilter.fails(*job, "-", stdin="id\n1\n", says="not a file that can be replaced")
    pq.write_table(pa.table({"at": ["x", "y"]}), tmp_path / "lake/d.parquet")
    bitfilter.fails(*job, says='d.parquet has no column "id"')
    (tmp_path / "ids.csv").write_text("id,k\n1,7\n")
    for step in "--add=k=id%2", "--lookup=id=ids.csv":
        bitfilter.fails(lake, step, "--unique=k", "--in-place", says='has no column "id"')
    for flag in "--unique=at", "--sample=2", "-m2":
        bitfilter.fails(lake, "-v", flag, "--in-place", says="--invert needs a condition")
    assert bitfilter(lake, "-c").lines == ["8"]


# ---- The rule


def test_the_rule_fails_the_later_rows_of_a_key(on_device, visits, tmp_path):
    rules = ("--rule=id=unique(id)", "--rule=late=at>1", '--rule=both= UNIQUE (id, "at") ')
    result = on_device(visits, *rules, "--rule=row=unique(*)", "--failed=failed.csv", "-spage")
    assert result.lines[1:] == ["id,3,3,0", "late,4,2,0", "both,5,1,0", "row,6,0,0"]
    failed = (tmp_path / "failed.csv").read_text().split()
    assert failed[1:] == ["b,late", "c,id", "e,id;late;both", "f,id"]


@pytest.mark.parametrize(
    ("flags", "totals"), [("-p at>2", "2,1"), ("-m 3", "2,1"), ("-p at>9", "0,0")]
)
def test_the_rule_sees_only_the_selected_rows(on_device, flags, totals):
    result = on_device(*flags.split(), "--rule=u=unique(id)", stdin=VISITS)
    assert result.lines[1] == f"u,{totals},0"


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        ("--unique idd", ["--unique", "idd"]),
        ("--unique id --unique *", "either that or columns"),
        ("--rule u=unique(idd)", ["rule u", "idd"]),
        ("--rule u=unique(id)OR(at>1)", "a rule by itself"),
        ("--rule u=unique(lower(page))", "--add"),
        ("--rule u=unique()", "missing"),
        ("--unique id --merge -c", "the shards do that"),
        ("--unique id --shard 1/2", "is a pipe"),
        ("--unique id -v", "go to --rest"),
        ("--unique id -s (internal)", "no column"),
    ],
)
def test_errors_name_their_cause(bitfilter, flags, says):
    bitfilter.fails(*flags.split(), stdin=VISITS, says=says)
