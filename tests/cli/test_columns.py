"""--drop, --rename, --replace and --take."""

import json
from datetime import date
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pandas.testing import assert_frame_equal
from test_metadata import between_formats, graded, places, save, written

PEOPLE = "id,name,city\n1,Ann,Oslo\n2,Bo,Lyon\n3,,Oslo\n"
CITIES = "city,name,zone,size\nOslo,Christiania,1,700\nLyon,Lugdunum,2,500\n"


@pytest.fixture(autouse=True)
def tables(tmp_path):
    (tmp_path / "p.csv").write_text(PEOPLE)
    (tmp_path / "c.csv").write_text(CITIES)


@pytest.mark.parametrize(
    ("flags", "lines"),
    [
        ("--drop NAME,id --drop id", "city Oslo Lyon Oslo"),
        ("--rename id=name,name=id -p id=2", "name,id,city 2,Bo,Lyon"),
        ("-s city,name,id --drop name --rename id=city --rename city=c -m1", "c,city Oslo,1"),
        ("--add n=id*2 --drop id --rename n=id -m1", "name,city,id Ann,Oslo,2"),
        ("-n --rename row=n -s id -p id=2", "n,id 1,2"),
        ("--replace id=id*2 --replace ID=id+1 -p id=5", "id,name,city 5,Bo,Lyon"),
        ("--add a=id --replace id=-id --add b=id -s a,id,b -m1", "a,id,b 1,-1,-1"),
        ("--replace city=lower(city) --count-by city", "city,count lyon,1 oslo,2"),
        ("--replace id=0 --replace name=NULL --unique *", "id,name,city 0,,Oslo 0,,Lyon"),
        ("--replace id=-id --sort id --drop id --rename name=n", "n,city ,Oslo Bo,Lyon Ann,Oslo"),
        ("--count-by city --sum id --drop count --rename city=c", "c,sum(id) Lyon,2 Oslo,4"),
        ("--count-by city --having count>1 --rename count=n", "city,n Oslo,2"),
        ("--rule a=id>0 --drop null,fail --rename pass=ok", "rule,ok a,3"),
        ("--replace id=id*9 --describe -s column,max", "column,max id,27 name,Bo city,Oslo"),
        ("--lookup city=c.csv -s id,size -m1", "id,size 1,700"),
        ("--lookup city=c.csv --drop name -m1", "id,city,zone,size 1,Oslo,1,700"),
        ("--lookup city=c.csv --count-by zone", "zone,count 1,2 2,1"),
        (
            "--lookup city=c.csv --take size --take zone -m1",
            "id,name,city,size,zone 1,Ann,Oslo,700,1",
        ),
    ],
)
def test_columns_are_chosen_named_and_given_new_values(bitfilter, flags, lines):
    assert bitfilter("p.csv", *flags.split()).lines == lines.split()


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        ("--drop nmae", ["--drop", "did you mean 'name'"]),
        ("--drop id,name,city", "leaves no column"),
        ("--rename id", "OLD=NEW"),
        ("--rename id=name", 'two columns would be named "name"'),
        ("--rename id=city --partition-by city -o out", 'two columns would be named "city"'),
        ("--rename id=a,id=b", "two names"),
        ("--rename id=a --drop id", "also in --drop"),
        ("--rename id=a -s name", "is not written"),
        ("--rename id=a -s a", 'must say "id"'),
        ("--rename id=a -p a>0", 'must say "id"'),
        ("--count-by city --drop id", ["in the summary", "no column 'id'"]),
        ("--replace new=1", "--add makes a new column"),
        ("--add id=1", "use --replace"),
        ("--take zone --lookup city=c.csv", "must follow"),
        ("--lookup city=c.csv --take zon", ["c.csv", "did you mean 'zone'"]),
        ("--lookup city=c.csv --take name -c", "give it a name with AS"),
        ("--lookup city=c.csv", ['c.csv adds a column "name"', "--take"]),
        ("--lookup city=c.csv -p name='Bo' -c", ['c.csv adds a column "name"', "--take"]),
        ("--add z=zone+1 --lookup city=c.csv", ["the later --lookup city=c.csv", "swap"]),
        ("--replace id=x --add x=1", ["the later --add x=1", "swap"]),
        ("--add z=zoom --lookup city=c.csv", "no column 'zoom'"),
    ],
)
def test_a_mistake_is_named(bitfilter, flags, says):
    assert not bitfilter.fails("p.csv", *flags.split(), says=says).stdout


def test_a_condition_before_a_replacement_gets_a_note(bitfilter):
    assert "the new values" in bitfilter("p.csv", "-p", "id=1", "--replace", "id=-id").stderr
    assert not bitfilter("p.csv", "--replace", "id=-id", "-p", "id=1").stderr


@pytest.mark.parametrize("table", ["q.csv", "q.parquet"])
def test_a_lookup_takes_any_column_under_any_name(on_device, table):
    (on_device.folder / "q.csv").write_text("at,name\n0,zero\n2,two\n")
    save(on_device, "q.parquet", pa.table({"at": [0, 2], "name": ["zero", "two"]}))
    take = ["--take", 'at as since, name AS "a,b",name AS again', "--drop", "name,city"]
    lines = on_device("p.csv", "--asof", f"id={table}:at", *take).lines
    assert lines == ['id,since,"a,b",again', "1,0,zero,zero", "2,2,two,two", "3,2,two,two"]


def test_a_server_tells_tables_apart_by_what_is_taken(server):
    for name, value in ("zone", "1"), ("size", "700"):
        flags = ["--lookup", "city=c.csv", "--take", f"{name} AS v", "--rename", "v=w"]
        assert server.client("p.csv", *flags, "-s", "v", "-m", 1).lines == ["w", value]


def test_every_output_of_rows_gets_the_shape(bitfilter, tmp_path):
    shape = ["p.csv", "--drop", "id", "--rename", "city=town", "--replace", "name=upper(name)"]
    outputs = ["--passed", "a.csv", "--failed", "b.csv", "--rest", "r.csv"]
    assert bitfilter(*shape, "-p", "id<3", "--rule", "r=id=1", *outputs).lines[1] == "r,1,1,0"
    assert [(tmp_path / f"{name}.csv").read_text().split() for name in "abr"] == [
        ["name,town", "ANN,Oslo"],
        ["name,town,failed_rules", "BO,Lyon,r"],
        ["name,town", ",Oslo"],
    ]
    for key in "city", "town":
        bitfilter(*shape, "--partition-by", key, "-o", "lake", "--append")
    assert bitfilter("lake/town=Lyon").lines == ["name,town", "BO,Lyon", "BO,Lyon"]


def test_shards_merge_to_the_same_columns(bitfilter):
    bitfilter("p.csv", "-o", "p.col")
    summary = ["--count-by", "city", "--drop", "city", "--rename", "count=n"]
    rows = ["--sort", "id DESC", "--rename", "id=city,city=id", "--drop", "name"]
    for flags, merge in (summary, summary), (rows, rows[:2]):
        for shard in 1, 2:
            bitfilter("p.col", *flags, "--shard", f"{shard}/2", "-o", f"{shard}.col")
        assert (
            bitfilter("--merge", *merge, "1.col", "2.col").text == bitfilter("p.col", *flags).text
        )


def test_text_keeps_its_dialect_and_the_spelling_of_other_fields(bitfilter):
    text = '"id";"price";"day";"x"\r\n007;1,50;31.01.2024;1,0\r\n'
    result = bitfilter("--rename", "price=p,day=d", "--replace", "x=x/4", stdin=text)
    assert result.text == '"id";p;d;"x"\r\n007;1,50;31.01.2024;0,25\r\n'


TYPED = pa.table(
    {
        "small": pa.array([7, None], pa.int8()),
        "money": pa.array([Decimal("1.25"), None], pa.decimal128(9, 2)),
        "real": pa.array([0.5, None], pa.float32()),
        "day": [date(2024, 1, 1), None],
        "tags": [[1], None],
        "fixed": pa.array([b"ab", None], pa.binary(2)),
    }
)


@between_formats
def test_a_column_keeps_its_type_where_the_new_values_surely_fit(bitfilter, source, to):
    table = TYPED if source == to else TYPED.drop(["tags", "fixed"])
    name = save(bitfilter, f"in.{source}", table)
    blank = written(bitfilter, to, name, *(f"--replace={n}=NULL" for n in table.column_names))
    assert blank.schema == table.schema
    assert all(column.null_count == 2 for column in blank.columns)
    flags = ["small=coalesce(small, -1)", "money=0", "real=1.5", "day='1970-01-01'"]
    masked = written(bitfilter, to, name, *(f"--replace={flag}" for flag in flags))
    assert masked.schema == table.schema
    assert list(masked.to_pylist()[1].values())[:4] == [-1, 0, 1.5, date(1970, 1, 1)]
    chosen = written(bitfilter, to, name, "--replace=real=CASE WHEN small > 0 THEN real ELSE 0 END")
    assert (chosen.schema, chosen["real"].to_pylist()) == (table.schema, [0.5, 0])
    wider = written(bitfilter, to, name, "--replace=small=small*100", "--replace=day='never'")
    assert (wider["small"].to_pylist(), wider["day"].type) == ([700, None], pa.string())


def chunk_of(path, column):
    chunk = pq.read_metadata(path).row_group(0).column(column)
    start = chunk.dictionary_page_offset or chunk.data_page_offset
    return path.read_bytes()[start : start + chunk.total_compressed_size]


def write_rich_file(path, first=0):
    """Each column has a field id, a codec, an encoding and a Bloom filter of its own."""
    ids = range(first, first + 500)
    columns = {"id": ids, "mail": [f"SECRET{n}" for n in ids], "pin": ids, "n": ids}
    table = pa.table(columns)
    fields = [
        f.with_metadata({"PARQUET:field_id": f"{n + 10}"}) for n, f in enumerate(table.schema)
    ]
    pq.write_table(
        table.cast(pa.schema(fields, {"owner": "me", "hoodie_max_record_key": "SECRET499"})),
        path,
        compression={"id": "zstd", "mail": "none", "pin": "none", "n": "gzip"},
        use_dictionary=["mail"],
        column_encoding={"id": "DELTA_BINARY_PACKED"},
        bloom_filter_options={name: {"ndv": 500} for name in ("id", "mail")},
        sorting_columns=[pq.SortingColumn(0), pq.SortingColumn(1), pq.SortingColumn(3)],
        write_page_index=True,
    )


def check_rich_file(path, original):
    """After `--rename id=key --drop pin`, and a --replace of the mail."""
    schema, group = pq.read_schema(path), pq.read_metadata(path).row_group(0)
    ids = {field.name: field.metadata[b"PARQUET:field_id"] for field in schema}
    assert (ids, schema.metadata) == ({"key": b"10", "mail": b"11", "n": b"13"}, {b"owner": b"me"})
    chunks = [group.column(n) for n in range(3)]
    assert [chunk.compression for chunk in chunks] == ["ZSTD", "UNCOMPRESSED", "GZIP"]
    assert [chunk.bloom_filter_offset is not None for chunk in chunks] == [True, True, False]
    assert group.sorting_columns == (pq.SortingColumn(0),)
    assert (chunk_of(path, 0), chunk_of(path, 2)) == (chunk_of(original, 0), chunk_of(original, 3))
    assert b"SECRET" not in path.read_bytes()


@pytest.mark.parametrize("mail", ["'x'", "n*2"])
def test_parquet_keeps_all_but_the_old_values(on_device, tmp_path, mail):
    write_rich_file(tmp_path / "in.parquet")
    shape = ["--rename", "id=key", "--drop", "pin", "--replace", f"mail={mail}"]
    table = written(on_device, "parquet", "in.parquet", *shape)
    assert table["mail"].to_pylist() == (["x"] * 500 if mail == "'x'" else [*range(0, 1000, 2)])
    check_rich_file(tmp_path / "out.parquet", tmp_path / "in.parquet")


@between_formats
def test_pandas_metadata_follows_the_columns(bitfilter, source, to):
    frame = pd.DataFrame(
        {
            "a": pd.array([1, None], "Int64"),
            "b": graded(["high", "low"]),
            "c": pd.Categorical(["SECRET", "other"]),
            "d": pd.period_range("2024-01", periods=2, freq="M"),
        },
        index=pd.Index(["u", "v"], name="key"),
    )
    name, names = save(bitfilter, f"in.{source}", frame), {"a": "b", "b": "a", "d": 'é"\\'}
    flags = ["--rename", 'a=b,b=a,key=k,d="é""\\"', "--replace", "c='x'", "--compress", "none"]
    expected = frame.rename(columns=names).rename_axis("k").assign(c="x")
    assert_frame_equal(written(bitfilter, to, name, *flags).to_pandas(), expected)
    assert b"SECRET" not in (bitfilter.folder / f"out.{to}").read_bytes()


@pytest.mark.parametrize(
    ("flag", "index"),
    [
        ("--rename=n=m", pd.Index([5, 6], name="key")),
        ("--rename=key=k", pd.Index([5, 6], name="k")),
        ("--replace=key=key*2", pd.Index([10, 12], name="key")),
        ("--drop=key", pd.Index([0, 1])),
    ],
)
def test_a_range_index_changes_like_a_column(bitfilter, flag, index):
    frame = pd.DataFrame({"n": [1, 2]}, pd.RangeIndex(5, 7, name="key"))
    got = written(bitfilter, "parquet", save(bitfilter, "in.parquet", frame), flag).to_pandas()
    assert (list(got.index), got.index.name, got.shape) == (list(index), index.name, (2, 1))


def test_geo_metadata_follows_a_name_and_forgets_replaced_bounds(bitfilter):
    def geo(*flags):
        table = written(bitfilter, "parquet", save(bitfilter, "in.parquet", places(1)), *flags)
        return json.loads(table.schema.metadata[b"geo"])

    given, renamed = geo()["columns"], geo("--rename", "g=h,h=g,x=box")
    covering = {"bbox": {bound: ["box"] for bound in given["g"]["covering"]["bbox"]}}
    assert renamed["primary_column"] == "h"
    assert renamed["columns"] == {"h": given["g"] | {"covering": covering}, "g": given["h"]}
    assert geo("--replace=g=NULL")["columns"]["g"].keys() == {"encoding", "geometry_types"}
    assert "covering" not in geo("--replace=x=0")["columns"]["g"]
    assert geo("--replace=g=X'00'")["columns"] == geo("--drop=g")["columns"] == {"h": given["h"]}


USER = {"mail": "SECRET", "pin": 7, "home": {"zip": 1, "tags": [1]}}


@between_formats
def test_a_structs_fields_are_dropped_renamed_and_replaced(on_device, source, to):
    table = pa.table({"n": [0, 1, 2, 3], "user": [USER, USER, None, USER | {"home": None}]})
    flags = ["--drop=user.pin", "--rename=user.home=user.at,user=u", "--replace=user.mail=n*2"]
    flags += ["--replace=user.home.zip=user.pin", "-p", "n > 0", "--sort", "n DESC"]
    got = written(on_device, to, save(on_device, f"in.{source}", table), *flags)
    home = {"zip": 7, "tags": [1]}
    assert got["u"].to_pylist() == [{"mail": 6, "at": None}, None, {"mail": 2, "at": home}]


def test_a_struct_needs_a_field_and_distinct_names(bitfilter):
    name = save(bitfilter, "in.parquet", pa.table({"id": [1], "user": [USER]}))
    bitfilter.fails(name, "--drop=user.home.zip,user.home.tags", says="without fields")
    bitfilter.fails(name, "--rename=user.pin=mail", says='would be named "mail"')
    assert bitfilter(name, "-s", "user.pin", "--rename=user.pin=pin").lines == ["pin", "7"]
    taken = ["p.csv", f"--lookup=id={name}", "--take=user AS u", "-p", "u.pin = 7"]
    assert bitfilter(*taken, "-s", "id,u.home.zip").lines == ["id,u.home.zip", "1,1"]
