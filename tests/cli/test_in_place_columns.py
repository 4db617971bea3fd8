"""--drop, --rename and --replace with --in-place."""

import gzip
import os
import shutil
import uuid
from datetime import date, datetime

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from test_columns import check_rich_file, write_rich_file
from test_in_place import ROWS, lake, table_from, versions  # noqa: F401
from test_metadata import save

HEADER = "file,rows,removed"
FILES = [f"lake/month=0{month}/a.parquet" for month in (1, 2, 3)]
ALL = [HEADER, *(f"{file},{ROWS},0" for file in FILES)]
IDS = list(range(3 * ROWS))


def ids_in(folder, name="id"):
    return pq.read_table(folder)[name].to_pylist()


def test_masking_some_rows_touches_only_their_files(on_device, lake):  # noqa: F811
    before = versions(lake)
    (lake.parent / "new.csv").write_text("id,alias\n5,five\n8999,last\n")
    job = [
        "lake",
        "--lookup",
        "id=new.csv",
        "--replace",
        "mail=coalesce(alias, mail)",
        "--in-place",
    ]
    assert on_device(*job).lines == [HEADER, ALL[1], ALL[3]]
    after = versions(lake)
    assert [before[path] == now for path, now in after.items()] == [False, True, False]
    mails = [{5: "five", 8999: "last"}.get(n, f"u{n}@example.org") for n in IDS]
    assert (ids_in(lake), ids_in(lake, "mail")) == (IDS, mails)
    assert all(pq.read_schema(path) == table_from(0).schema for path in after)
    assert b"u8999@" not in (lake.parent / FILES[2]).read_bytes()
    again = on_device(*job)
    assert (again.lines, again.stderr, versions(lake)) == ([HEADER], "", after)


@pytest.mark.parametrize("mail", ["'x'", "n*2"])
def test_parquet_keeps_all_but_the_old_values(bitfilter, tmp_path, mail):
    write_rich_file(tmp_path / "old.parquet")
    shutil.copy(tmp_path / "old.parquet", tmp_path / "a.parquet")
    shape = ["--rename", "id=key", "--drop", "pin", "--replace", f"mail={mail}"]
    result = bitfilter("a.parquet", *shape, "--in-place")
    assert ("was string, and is now int64" in result.stderr) == (mail == "n*2")
    check_rich_file(tmp_path / "a.parquet", tmp_path / "old.parquet")


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow", "a.col", "a.csv.gz", "a.tsv"])
@pytest.mark.parametrize("spills", [None, "always"])
def test_a_file_gets_what_an_output_would(bitfilter, name, spills):
    rows = range(70_000 if spills else 50)
    table = pa.table({"n": rows, "x": [None if n % 3 else n for n in rows], "s": map(str, rows)})
    bitfilter(save(bitfilter, "in.parquet", table, 30_000), "--replace", "s='x'", "-o", name)
    job = [name, "--replace=x=coalesce(x, -n)", "--rename=n=m", "--drop=s", "-v", "-p", "n % 7 = 1"]
    expected = bitfilter(*job, "--to=jsonl").stdout
    bitfilter(*job, "--in-place", env={"BITFILTER_SPILL": spills})
    assert bitfilter(name, "--to=jsonl").stdout == expected


@pytest.mark.parametrize(
    "change",
    ["--replace=id=id+1", "--rename=id=mail,mail=id", "--drop=mail", "--rename=id=ID"],
)
def test_a_second_run_changes_only_the_files_that_are_new(bitfilter, lake, change):  # noqa: F811
    job = ["lake", change, "--in-place"]
    assert bitfilter(FILES[0], *job[1:]).lines == ALL[:2]
    second = bitfilter(*job)
    assert (second.lines, "1 file has these changes" in second.stderr) == ([HEADER, *ALL[2:]], True)
    done, table = versions(lake), pq.read_table(lake)
    assert (bitfilter(*job).lines, versions(lake)) == ([HEADER], done)
    # Written anew by another program, it is another file.
    pq.write_table(table_from(0), lake.parent / FILES[0])
    assert bitfilter(*job).lines == ALL[:2]
    assert pq.read_table(lake) == table


def test_a_change_is_made_again_only_under_another_run_id(bitfilter, lake):  # noqa: F811
    job = ["lake", "--replace=id=id+1", "--in-place"]
    bitfilter(*job)
    bitfilter("lake", "-p", "id > 1", "--in-place")
    assert bitfilter(*job).lines == [HEADER]
    before = versions(lake)
    bitfilter.fails(*job, "-v", "-p", "id = 7", says=["already has these changes", "--run-id"])
    bitfilter.fails("lake", "--replace", "ID = id + 1", "--in-place", says="already has")
    assert versions(lake) == before
    for _ in range(2):
        bitfilter(*job, "--run-id", "again")
        assert ids_in(lake) == [n + 2 for n in IDS[1:]]
    bitfilter.fails(*job, says="before a later change")


def test_only_the_job_that_dropped_a_column_may_still_use_it(bitfilter, lake):  # noqa: F811
    job = ["lake", "--drop=mail", "--type=mail=string", "-p", "mail > 'u1'", "--in-place"]
    bitfilter(*job)
    before = versions(lake)
    for same in job, ["lake", "--drop=mail", "--in-place"]:
        assert bitfilter(*same).lines == [HEADER]
    for use in "--pred=mail > 'a'", "--replace=id=length(mail)":
        bitfilter.fails("lake", "--drop=mail", use, "--in-place", says="an earlier job dropped")
    assert versions(lake) == before
    pq.write_table(table_from(0).drop(["mail"]), lake / "month=01/new.parquet")
    bitfilter.fails(*job, says="would lose every row")


def test_a_mapping_of_a_column_to_itself_is_not_made_twice(bitfilter, lake):  # noqa: F811
    (lake.parent / "map.csv").write_text("id,new\n1,2\n2,3\n")
    job = ["lake", "--lookup", "id=map.csv", "--replace", "id=coalesce(new, id)", "--in-place"]
    for _ in range(2):
        bitfilter(*job)
        assert ids_in(lake)[:4] == [0, 2, 3, 3]
    (lake.parent / "map.csv").write_text("id,new\n1,2\n2,4\n")
    bitfilter.fails(*job, says="other options or keys")


@pytest.mark.parametrize("order", [(1, 2, 3, 1), (3, 3, 2, 1)])
def test_shards_agree_whatever_the_others_have_done(bitfilter, lake, order):  # noqa: F811
    job = ["lake", "--replace=mail=id*2", "--rename=id=key", "--not-in=id=erased.csv", "--in-place"]
    for shard in order:
        bitfilter(*job, f"--shard={shard}/3", f"--rest=rest{shard}.csv")
    kept = [n for n in IDS if n not in (5, 7, 8999)]
    assert (ids_in(lake, "key"), ids_in(lake, "mail")) == (kept, [2 * n for n in kept])
    assert (lake.parent / "rest1.csv").read_text() == "key,mail,month\n5,10,1\n7,14,1\n"
    bitfilter.fails("lake", "--drop=mial", "--in-place", "--shard=1/3", says="did you mean")


def test_files_that_lack_the_column_stay_as_they_are(bitfilter, tmp_path):
    (tmp_path / "t").mkdir()
    old = save(bitfilter, "t/a.parquet", pa.table({"n": pa.array([1], pa.int8())}))
    save(bitfilter, "t/b.parquet", pa.table({"n": [2], "Mail": ["x"], "pin": [3]}))
    save(bitfilter, "t/c.parquet", pa.table({"n": [3], "mail": ["y"]}).slice(0, 0))
    before = versions(tmp_path)[tmp_path / old]
    for _ in range(2):
        bitfilter("t", "--rename=Mail=mail", "--drop=pin", "--in-place")
    result = bitfilter("t", "--replace=mail='hidden'", "--in-place")
    assert (result.lines[1:], "stays NULL in 1 file" in result.stderr) == (
        ["t/b.parquet,1,0"],
        True,
    )
    assert bitfilter("t").lines == ["n,mail", "1,", "2,hidden"]
    assert versions(tmp_path)[tmp_path / old] == before


def test_new_values_go_by_the_tables_types_and_files_keep_their_own(bitfilter, tmp_path):
    for store, kind in ("007", pa.int8()), ("12", pa.int64()):
        (tmp_path / f"t/store={store}").mkdir(parents=True)
        at = pa.array([datetime(2024, 1, 1, 12)], pa.timestamp("ms", "UTC"))
        columns = {"n": pa.array([1], kind), "s": ["a"], "ip": ["192.0.2.17"], "at": at}
        save(bitfilter, f"t/store={store}/a.parquet", pa.table(columns))
    schemas = [pq.read_schema(path) for path in versions(tmp_path)]
    changes = ["s=store", "n=NULL", "ip=ip & '255.255.255.0'", "at='2024-01-01 01:00'"]
    flags = ["--type=ip=ipv4", "--tz=Europe/Oslo", *(f"--replace={c}" for c in changes)]
    bitfilter("t", *flags, "--in-place")
    assert [pq.read_schema(path) for path in versions(tmp_path)] == schemas
    lines = [f",{store},192.0.2.0,2024-01-01T00:00:00Z,{store}" for store in ("007", "12")]
    assert [line.replace(".000Z", "Z") for line in bitfilter("t").lines[1:]] == lines


@pytest.mark.parametrize("kind", ["parquet", "arrow", "bare", "enum"])
def test_no_file_keeps_an_old_value_as_a_category(bitfilter, tmp_path, kind):
    """The second file has the value only in its dictionary."""
    for name, value in ("a", "SECRET"), ("b", None):
        frame = pd.DataFrame({"n": [1], "c": pd.Categorical([value], ["SECRET", "other"])})
        path, table = tmp_path / name, pa.Table.from_pandas(frame)
        if kind == "enum":
            enum = pl.Series("c", [value], pl.Enum(["SECRET", "other"]))
            pl.DataFrame([enum]).write_parquet(path, compression="uncompressed")
        elif kind == "arrow":
            frame.to_feather(path, compression="uncompressed")
        else:
            pq.write_table(table, path, compression="none", store_schema=kind != "bare")
    job = ["a", "b", "--replace=c=NULL", "--in-place"]
    assert (len(bitfilter(*job).lines), bitfilter(*job).lines) == (3, [HEADER])
    assert not any(b"SECRET" in (tmp_path / name).read_bytes() for name in "ab")
    assert kind != "enum" or pl.read_parquet(tmp_path / "a").schema["c"] == pl.String


def test_unusual_storage_stays_where_it_can(bitfilter, tmp_path):
    table = pa.table(
        {
            "key": pa.array([uuid.UUID(int=1).bytes], pa.uuid()),
            "at": [datetime(2024, 1, 1)],
            "far": [datetime(9999, 1, 1)],
            "day": [date(1000, 1, 1)],
            "x": [1],
        },
        metadata={"org.apache.spark.version": "2.4.0"},
    )
    pq.write_table(table, tmp_path / "a", use_deprecated_int96_timestamps=True)
    days = bitfilter("a", "-s", "day,far").text
    for change in "--drop=x", "--replace=key=NULL", "--replace=at=NULL":
        bitfilter("a", change, "--in-place")
        assert bitfilter("a", "-s", "day,far").text == days
    schema = pq.read_metadata(tmp_path / "a").schema
    assert (str(schema[0].logical_type), schema[1].physical_type) == ("UUID", "INT96")
    assert bitfilter("a", "-s", "key,at").lines[1] == ',""'


def test_a_pandas_range_stays_and_cannot_be_changed(bitfilter, tmp_path):
    frame = pd.DataFrame({"a": [1, 2], "b": [3, 4]}, pd.RangeIndex(5, 7, name="key"))
    name = save(bitfilter, "a.parquet", frame)
    bitfilter.fails(name, "--rename=key=k", "--in-place", says="only as a range")
    bitfilter(name, "--drop=a", "--replace=b=key", "--in-place")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / name), frame[["b"]].assign(b=[5, 6]))


@pytest.mark.parametrize(
    ("flags", "before", "after"),
    [
        (
            ["--drop=b", "--rename=c=x;y", "--replace=a=a/2"],
            '\ufeff# note\r\n"a";b;"c"\r\n1,0;x;007\r\n\r\n"a";b;"c"\r\n0,00;y;"q"\r\n',
            '\ufeff# note\r\n"a";"x;y"\r\n0,5;007\r\n\r\n"a";"x;y"\r\n0,00;"q"\r\n',
        ),
        (["--drop=a"], "a, b, c\n1, #x, 2\n3, y, 4\n", 'b, c\n"#x", 2\ny, 4\n'),
        (["--drop=a"], "a,b\n1,x;y\n2,\n3,z\n", 'b\n"x;y"\n""\nz\n'),
        (["--drop=b"], "a,b,\n1,2,\n3,4,\n", "a,\n1,\n3,\n"),
        (["--drop=b"], '"a","b"\n"r1",1,2\n"r2",3,4\n', '"a"\n"r1",1\n"r2",3\n'),
        (["--drop=c2", "--no-header"], "1,2,3\n", "1,3\n"),
        (["--replace=b='NA'"], 'a,b\n1,"x"\n2,y\n', 'a,b\n1,"NA"\n2,"NA"\n'),
        (["--replace=b=NULL", "--null=nil"], "a,b\n1,x\n2,\n", "a,b\n1,nil\n2,\n"),
        (["--replace=b='it''s, x'", "--quote='"], "a,b\n1,x\n", "a,b\n1,'it''s, x'\n"),
        (["--replace=b='x,y'", "--quote=none", "--escape=\\"], "a,b\n1,x\n", "a,b\n1,x\\,y\n"),
        (["--rename=a=7", "--footer=1"], "a,b\n1,2\nTotal,2\n", '"7",b\n1,2\nTotal,2\n'),
    ],
)
def test_text_keeps_every_other_byte(bitfilter, tmp_path, flags, before, after):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(before.encode()))
    for _ in range(2):
        bitfilter("a.csv.gz", *flags, "--in-place")
        assert gzip.decompress((tmp_path / "a.csv.gz").read_bytes()).decode() == after


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        ("--drop mial", "did you mean 'mail'"),
        ("--drop id,mail", "no column"),
        ("--rename id=mail", 'would be named "mail"'),
        ("--drop month", "comes from the path"),
        ("--rename id=MONTH", "comes from the path"),
        ("--replace month=1", "comes from the path"),
        ("--add n=1 --rename n=m", "is not written to the files"),
        ("--replace id=id*9223372036854775", "overflow"),
        ("--replace mail=NULL -p id=5", ["would remove every row", "CASE"]),
        ("--replace mail=NULL --in id=erased.csv", "would remove every row"),
        ("--not-in id=erased.csv --replace id=-id", "would test the new values"),
        ("--drop mail --unique id", "run two commands"),
        ("--drop mail --rest r.csv", "--rest needs a condition"),
        ("-p id>0 --run-id a", "--run-id needs"),
    ],
)
def test_a_refusal_comes_before_any_file_changes(bitfilter, lake, flags, says):  # noqa: F811
    before = versions(lake)
    bitfilter.fails("lake", "--in-place", *flags.split(), says=says)
    assert versions(lake) == before


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow"])
def test_a_structs_fields_change_where_they_are(bitfilter, tmp_path, name):
    user = {"mail": "SECRET", "pin": 7, "home": {"zip": 1, "tags": [1]}}
    save(bitfilter, name, pa.table({"n": [1, 2], "user": [user, None]}))
    schema = bitfilter(name, "--schema", "--to=csv").lines[2].split(",")[:2]
    bitfilter(name, "--replace=user.mail='x'", "--in-place")
    assert bitfilter(name, "--schema", "--to=csv").lines[2].split(",")[:2] == schema
    changes = [
        "--drop=user.pin",
        "--rename=user.home.zip=code",
        "--replace=user.home.zip=user.pin+n",
    ]
    for _ in range(2):
        bitfilter(name, *changes, "--replace=user.home.tags=NULL", "--in-place")
    assert bitfilter(name, "--to=jsonl").lines == [
        '{"n":1,"user":{"mail":"x","home":{"code":8,"tags":null}}}',
        '{"n":2,"user":null}',
    ]
    bitfilter(name, "--replace=user=NULL", "--in-place")
    assert bitfilter(name, "-c", "-p", "user.mail IS NULL").lines == ["2"]
    assert os.listdir(tmp_path) == [name]


def test_json_lines_keep_every_other_byte(bitfilter, tmp_path):
    """The last line is past the first MiB, where a key can come late."""
    filler = '{"n":0,"LATE":"\\ud800","pad":"%s"}\n' % ("x" * 2000) * 600
    lines = {
        '{ "pin": 1, "n" : 1.0, "req": {"\\u0069p": "a", "ms": 1.50, "k": [1]} }\r\n':
        '{ "m" : 1.0, "req": {"\\u0069p": "x", "took": 1.50, "k": [1]} }\r\n',
        '{"req":{"ms":"NA"},"pin":2,"pin":3}\n': '{"req":{"took":"NA","ip":"x"}}\n',
        '{"pin":4}\n': "{}\n",
        filler: filler.replace('"n"', '"m"'),
        '{"late":"SECRET","req":null}\n': '{"req":null}\n',
    }  # fmt: skip
    (tmp_path / "a.jsonl").write_bytes("".join(lines).encode())
    (tmp_path / "b.jsonl").write_text('{"late":"x","LATE":""}\n')
    flags = ["--drop=pin,late", "--rename=n=m,req.ms=took", "--replace=req.ip='x'", "--in-place"]
    for _ in range(2):
        bitfilter("a.jsonl", "b.jsonl", *flags)
        assert (tmp_path / "a.jsonl").read_bytes().decode() == "".join(lines.values())


def test_a_mask_by_the_time_or_a_list_runs_again_without_marks(bitfilter, lake):  # noqa: F811
    (lake.parent / "old.csv").write_text("id\n5\n")
    mask = "mail=CASE WHEN id IN old THEN NULL WHEN year(now()) > id THEN 'x' ELSE mail END"
    job = ["lake", "--set=old=old.csv", "--replace", mask, "--rename=id=id", "--in-place"]
    assert bitfilter(*job, "--now=2024-01-01").lines == ALL[:2]
    assert not os.listxattr(lake.parent / FILES[0])
    assert bitfilter(*job, "--now=3001-01-01").lines == ALL[:3]
    assert ids_in(lake, "mail")[5] is None


@pytest.mark.parametrize(
    ("values", "is_repeatable"),
    [
        ("CASE WHEN id = 1 THEN 2 ELSE id END", True),
        ("nullif(id, 1)", True),
        ("CASE id WHEN 1 THEN 2 WHEN 2 THEN 3 ELSE id END", False),
        ("CASE WHEN id = 1 THEN 2 WHEN id != 2 THEN id END", False),
        ("CASE WHEN mail > 'u' THEN -id ELSE id END", False),
    ],
)
def test_a_second_run_changes_nothing(bitfilter, tmp_path, values, is_repeatable):
    job = [save(bitfilter, "a.parquet", table_from(0)), f"--replace=id={values}", "--in-place"]
    assert len(bitfilter(*job).lines) == 2
    again = bitfilter(*job)
    assert (again.lines, not again.stderr) == ([HEADER], is_repeatable)
