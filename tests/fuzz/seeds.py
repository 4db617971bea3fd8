"""Small, sound inputs for each target to start from. Each has few columns, to keep runs fast."""

import datetime
import decimal
import gzip
import io
import itertools
import json
import struct
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from conversations import server

HERE = Path(__file__).resolve().parent
DATA = HERE.parents[1] / "data"
ROWS = 40

Seeds = Iterator[bytes]


def column(value: Callable[[int], Any], kind: Any = None, rows: int = ROWS) -> Any:
    return pa.array([None if row % 9 == 4 else value(row) for row in range(rows)], kind)


def word(row: int) -> str:
    return ["a", "word 3", "", "naïve", "a string that is too long for a view"][row % 5]


def flat_tables() -> list[Any]:
    tables = [
        {"i": column(lambda r: r * 3, pa.int32()), "s": column(word)},
        {"l": column(lambda r: r**11), "t": column(lambda r: f"this is row {r}")},
        {"f": column(lambda r: r / 4), "g": column(lambda r: r / 7, pa.float32())},
        {"b": column(lambda r: r % 3 == 0), "u": column(lambda r: r, pa.uint8())},
        {"n": pa.nulls(ROWS), "y": column(lambda r: b"%3d" % r, pa.binary(3))},
        {
            "d": column(lambda r: decimal.Decimal(r) / 4, pa.decimal128(9, 2)),
            "w": column(lambda r: decimal.Decimal(r % 4) * 10**25, pa.decimal128(38, 4)),
        },
        {
            "at": column(lambda r: r * 10**14, pa.timestamp("us", "UTC")),
            "on": column(lambda r: datetime.date(1990 + r, 1, 2)),
            "time": column(lambda r: r * 10**6, pa.time32("ms")),
        },
        {"x": column(lambda r: r % 50, pa.int16(), 1100)},
    ]
    return [pa.table(columns) for columns in tables]


def rich_tables() -> list[Any]:
    columns = [
        column(lambda r: [[r], None, []][: r % 4]),
        column(lambda r: {"a": r, "b": {"c": word(r)}}),
        column(lambda r: [(word(r), r)], pa.map_(pa.string(), pa.int8())),
        column(lambda r: [r, r], pa.list_(pa.int16(), 2)),
        column(lambda r: [{"a": r / 4, "b": [word(r), None][: r % 3]}, None][: r % 3]),
        column(lambda r: {"tags": [word(r)] * (r % 3), "n": [decimal.Decimal(r) / 4]}),
        column(lambda r: [r * 10**14], pa.list_(pa.timestamp("us", "Europe/Oslo"))),
        column(word).dictionary_encode(),
        column(word).dictionary_encode().cast(pa.dictionary(pa.int8(), pa.string(), True)),
        column(word, pa.large_string()),
        column(float, pa.float32()).cast(pa.float16()),
        column(lambda r: b"%16d" % r, pa.binary(16)).cast(pa.uuid()),
        column(decimal.Decimal, pa.decimal256(50, 1)),
    ]
    return [pa.table({"k": column(int, pa.int8()), "v": values}) for values in columns]


def arrow_only_tables() -> list[Any]:
    tags = pa.array([row % 2 for row in range(ROWS)], pa.int8())
    offsets = pa.array([row // 2 for row in range(ROWS)], pa.int32())
    members = [column(int), column(word)]
    columns = [
        column(word, pa.string_view()),
        column(lambda r: [r] * (r % 3), pa.list_view(pa.int8())),
        column(lambda r: [word(r)], pa.list_(pa.dictionary(pa.int8(), pa.string()))),
        column(lambda r: r * 86_400_000, pa.date64()),
        pa.UnionArray.from_sparse(tags, members),
        pa.UnionArray.from_dense(tags, offsets, members),
        pa.RunEndEncodedArray.from_arrays([5, 6, ROWS], ["a", None, "b"]),
    ]
    return [pa.table({"k": column(int, pa.int8()), "v": values}) for values in columns]


def as_arrow(table: Any, opener: Any = pa.ipc.new_stream, **options: Any) -> bytes:
    out = io.BytesIO()
    with opener(out, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, max_chunksize=len(table) - 7)
    return out.getvalue()


def as_parquet(table: Any, **options: Any) -> bytes:
    out = io.BytesIO()
    pq.write_table(table, out, **{"compression": "none", "store_schema": False, **options})
    return out.getvalue()


def converted(command: Path, data: bytes, *arguments: str) -> bytes:
    line = [str(command), "--no-server", "--device=cpu", *arguments]
    return subprocess.run(line, input=data, stdout=subprocess.PIPE, check=True).stdout


def own_files(command: Path, *arguments: str) -> Seeds:
    return (converted(command, as_arrow(table), *arguments) for table in flat_tables())


def expression(_command: Path) -> Seeds:
    yield from (HERE / "expressions.txt").read_bytes().splitlines()


def col(command: Path) -> Seeds:
    yield from own_files(command, "--to=col")
    yield from (
        path.read_bytes() for path in sorted(DATA.rglob("*.col")) if path.parent.name != "bad"
    )
    encodings = (DATA / "v1" / "encodings.col").read_bytes()
    for name in (DATA / "v1" / "encodings.csv").read_text().splitlines()[0].split(","):
        yield converted(command, encodings, "--to=col", "--select", name, "--max-count=200")


def parquet(command: Path) -> Seeds:
    yield from own_files(command, "--to=parquet", "--compress=none")
    codecs = itertools.cycle(["snappy", "gzip", "zstd", "lz4", "brotli"])
    paged = {"data_page_size": 1, "write_batch_size": 25, "write_page_index": True}
    for table in flat_tables() + rich_tables():
        yield as_parquet(table, store_schema=True, compression=next(codecs), row_group_size=600)
        yield as_parquet(table[:ROWS], data_page_version="2.0", use_dictionary=False, **paged)
        yield as_parquet(table[:ROWS], row_group_size=30, **paged)
    mixed, long, floats, *_, times, _ = flat_tables()
    for table, encodings in [
        (mixed, {"i": "DELTA_BINARY_PACKED", "s": "DELTA_LENGTH_BYTE_ARRAY"}),
        (long, {"l": "DELTA_BINARY_PACKED", "t": "DELTA_BYTE_ARRAY"}),
        (floats, "BYTE_STREAM_SPLIT"),
    ]:
        yield as_parquet(table, use_dictionary=False, column_encoding=encodings)
    yield as_parquet(times, use_deprecated_int96_timestamps=True)
    legacy = times.replace_schema_metadata({"org.apache.spark.version": "2.4.0"})
    for int96 in (False, True):
        yield as_parquet(legacy, store_schema=True, use_deprecated_int96_timestamps=int96)
    yield as_parquet(mixed, bloom_filter_options={name: {"ndv": 9} for name in mixed.column_names})


def arrow(command: Path) -> Seeds:
    yield from own_files(command, "--to=arrow")
    codecs = itertools.cycle([None, "lz4", None, "zstd"])
    for table in flat_tables() + rich_tables() + arrow_only_tables():
        yield as_arrow(table)
        yield as_arrow(table, pa.ipc.new_file, compression=next(codecs))
    growing = pa.chunked_array(pa.array(list("abcdefgh"[:n])).dictionary_encode() for n in (4, 8))
    for deltas in (False, True):
        yield as_arrow(pa.table({"v": growing}), emit_dictionary_deltas=deltas)


def csv(command: Path) -> Seeds:
    yield from own_files(command, "--to=csv")
    yield from own_files(command, "--to=tsv", "--max-count=5")
    yield (DATA / "v1" / "types.csv").read_bytes()
    yield b'\xef\xbb\xbfsep=;\r\nTitle\r\n\r\nday; n \r\n31.01.2024;1,5\r\n;\r\n1.2.2024;"2,25"\r\n'
    yield b'a|b|c\n"two\nlines"|$1,234.50|13/04/2024\n"a ""b"""|(5)|03/04/2024 1:05 PM\nNA|-|\\N'
    yield b"1.5,2024-01-02T03:04:05.678+01:00\r-1e300,2024-01-02 03:04Z\r"
    yield b'# a, b\n#c\nk,v,\n"a \\"b\\", c",NA,\n# d\nk,v,\nTotal,3,\ne^,+447700900123,\nf,5,\n'
    yield b'"x" "y"\n"1" 12345678901234567.89 12e34\n"2" 0.30000000000000004 6/17/47\n'
    yield b"Who\t\tWhat\n'a'\t'b'\t'c'\n1\t\"2\t3\n4\t5\t6\n7\t8\t9\n"
    yield gzip.compress(b"x,y\n1,TRUE\n18446744073709551616,false\n", mtime=0)


def jsonl(command: Path) -> Seeds:
    yield from own_files(command, "--to=jsonl", "--max-count=3")
    rows = [
        {"a": 1, "o": {"b": [1, 2.5, None], "c": {}}, "p": {"at": "2024-01-02T03:04:05.678Z"}},
        {"a": "7", "l": [{"k": 'é\n"'}, {"v": [[True]]}], "p": {"at": "", "day": "03/04/2024"}},
        {"p": None, "a": 1e300, "o": "NA", "a key that is longer than a lane of bytes": -0.0},
    ]
    yield "".join(json.dumps(row) + "\n" for row in rows * 2).encode()
    yield json.dumps(rows, indent=1, ensure_ascii=False).encode()
    yield "\n".join(json.dumps(row, indent=1) for row in rows).encode()
    yield b'\xef\xbb\xbf{"a":{"x":1},"a":NaN,"\\ud83d\\ude00":"\\ud800"}\r\n\r{"a":1,"o":"\xc3\n{}'
    yield gzip.compress(b'{"a":12345678901234567.89}\n{"a":18446744073709551616}\n', mtime=0)


def stream(_command: Path) -> Seeds:
    text = (DATA / "v1" / "types.csv").read_bytes()
    named = io.BytesIO()
    with gzip.GzipFile("name", "wb", fileobj=named, mtime=0) as member:
        member.write(text[:200])
        member.flush()
        member.write(text[200:])
    yield named.getvalue()
    yield gzip.compress(text[:99], 0, mtime=0) + gzip.compress(b"ab" * 300, mtime=0) + bytes(3)
    yield pa.compress(text, "zstd", asbytes=True)


def snappy(_command: Path) -> Seeds:
    rng = np.random.default_rng(0)
    for content in [
        (DATA / "v1" / "types.csv").read_bytes()[:6000],
        np.cumsum(rng.integers(1, 9, 600)).tobytes(),
        rng.integers(0, 1 << 18, 600).tobytes(),
        rng.bytes(300) + b"abc" * 2000,
    ]:
        yield pa.compress(content, "snappy", asbytes=True)


def expansion(command: Path) -> Seeds:
    yield from snappy(command)
    yield pa.compress(b"".join(b"%d," % n * 900 for n in range(40)), "snappy", asbytes=True)
    for content in [(DATA / "v1" / "types.csv").read_bytes()[:3000], bytes(range(256)) * 9]:
        yield b"\0" + pa.compress(content, "lz4_raw", asbytes=True)
        for level in (1, 19):
            yield pa.Codec("zstd", level).compress(content, asbytes=True)
    # Without a stated size, a mutation may change the output's, and small blocks repeat tables.
    for pieces in ([b"%d," % n**3 for n in range(400)], [b"%8d" % (n * n % 7) for n in range(200)]):
        sink = pa.BufferOutputStream()
        with pa.CompressedOutputStream(sink, "zstd") as stream:
            for first in range(0, len(pieces), 100):
                stream.write(b"".join(pieces[first : first + 100]))
                stream.flush()
        yield sink.getvalue().to_pybytes()


def nested(_command: Path) -> Seeds:
    """list<struct<a: int8; b: string>>, as host/table/nested spells it, in items and in levels."""

    def node(kind: int, children: int, layout: int = 0, leaf: int = 0, name: bytes = b"") -> bytes:
        width = leaf == 2
        numbers = b"%d 0 %d %d %d %d 0 0 0 0" % (kind, children, width, layout, leaf)
        return b"%s %s   " % (numbers, name.hex().encode())

    def item(payload: bytes) -> bytes:
        return (len(payload) + 1).to_bytes(4, "little") + payload

    fields = node(0, 0, leaf=2, name=b"a") + node(0, 0, leaf=17, name=b"b")
    items = item(item(b"\7") + item(b"hi")) + bytes(4)
    levels = b"\0\4\7\1\2" + b"\0\4\2\0\0\0hi\1\2"
    for layout, row in enumerate([items, levels]):
        yield b"#" + node(1, 1, layout) + node(3, 2) + fields + b"\n\0" + row


def npy(_command: Path) -> Seeds:
    kinds = ["?", "i1", ">i2", "<u8", "f2", ">f4", "f8", "M8[D]", "M8[ns]", "M8[m]", "S3", "U3"]
    for kind, version in zip(kinds, itertools.cycle([(1, 0), (2, 0), (3, 0)])):
        out = io.BytesIO()
        np.lib.format.write_array(out, np.arange(ROWS).astype(kind), version)
        yield out.getvalue()


def roaring(command: Path) -> Seeds:
    rows = b"x\n" + b"".join(b"%d\n" % row for row in range(140_000))
    kept = ["x < 0", "x % 9000 = 1", "x % 30000 < 999", "x < 9000 AND x % 2 = 0 OR x > 139990"]
    for predicate, name in itertools.product(kept, ["roaring", "roaring64"]):
        yield converted(command, rows, "--pred", predicate, "--to", name)


def tzif(_command: Path) -> Seeds:
    for zone in "Etc/UTC", "Asia/Kolkata", "Australia/Lord_Howe", "America/Nuuk", "Europe/Dublin":
        yield (Path("/usr/share/zoneinfo") / zone).read_bytes()


def delta(_command: Path) -> Seeds:
    def field(number: int, name: str, kind: Any) -> Any:
        mapping = {"delta.columnMapping.id": number, "delta.columnMapping.physicalName": name}
        return {"name": name, "type": kind, "metadata": mapping}

    listed = {"type": "array", "elementType": {"type": "struct", "fields": [field(9, "v", "date")]}}
    pairs = {"type": "map", "keyType": "string", "valueType": "variant"}
    kinds = {"n": "long", "line": "string", "d": "decimal(9,2)", "t": "timestamp", "p": "binary"}
    kinds |= {"f": "float", "l": listed, "m": pairs}  # type: ignore[dict-item]
    schema = {"fields": [field(number, *each) for number, each in enumerate(kinds.items())]}
    bounds = {"n": 1, "line": "line\x7f", "d": 1.25, "t": "2024-03-01T00:00:00.000+01:00", "f": 0.5}
    stats = {"numRecords": 40, "minValues": bounds, "maxValues": bounds, "nullCount": {"n": 0}}
    deleted = {"storageType": "i", "sizeInBytes": 40, "cardinality": 6}
    deleted["pathOrInlineDv"] = "wi5b=000010000siXQKl0rr91000f55c8Xg0@@D72lkbi5=-{L"
    add = {"path": "%7Astd.parquet", "size": 9, "partitionValues": {"p": "\\u0001"}}
    metadata = {"schemaString": json.dumps(schema), "partitionColumns": ["p"]}
    actions = [
        {"protocol": {"minReaderVersion": 3, "readerFeatures": ["columnMapping"]}},
        {"metaData": {**metadata, "configuration": {"delta.columnMapping.mode": "name"}}},
        {"add": {**add, "stats": json.dumps(stats), "deletionVector": deleted}},
        {"remove": {"path": "zstd.parquet"}},
        {"sidecar": {"path": "side.parquet"}},
    ]
    yield "\n".join(map(json.dumps, actions)).encode()
    yield "\n".join(map(json.dumps, [*actions[:2], {"add": add}])).encode()
    out = io.BytesIO()
    rows = [
        {"protocol": {"minReaderVersion": 1}, "metaData": metadata, "add": None},
        {"add": {**add, "stats_parsed": stats, "deletionVector": deleted}},
    ]
    pq.write_table(pa.Table.from_pylist(rows), out, store_schema=False, write_statistics=False)
    yield out.getvalue()
    yield b"%020d.json\n%020d.checkpoint.%010d.%010d.parquet\n" % (0, 1, 1, 2) + b"%020d.json" % 1


def deletions(_command: Path) -> Seeds:
    array = struct.pack("<IIHHI3H", 12346, 1, 0, 2, 16, 3, 4, 29)
    runs = struct.pack("<IBHHHHH", 12347, 1, 0, 2, 1, 7, 2)
    for bitmap in array, runs:
        yield struct.pack("<IQI", 1681511377, 1, 0) + bitmap
    yield struct.pack("<III", 1681511376, 1, len(array)) + array


def labels(_command: Path) -> Seeds:
    yield b"1/1-00000000000a-00000000000b-00000000000c"
    yield b"2/2-a-b-c\n1/2-a-b-d\n1/2-a-b-c\n2/2-a-b-e\n1/1-f-b-c"


def listing(_command: Path) -> Seeds:
    keys = (
        b"<Contents><Key>t/a+%3D&amp;&#xe9;&#10;.csv</Key><ETag>&quot;1&quot;</ETag><Size>7</Size>"
        b"<Owner/></Contents><CommonPrefixes><Prefix>t/k%3D1/</Prefix></CommonPrefixes>"
    )
    more = b"<IsTruncated>true</IsTruncated><NextContinuationToken>a+b=</NextContinuationToken>"
    for inner in b"", keys, keys + more + b"<EncodingType>url</EncodingType>":
        yield b'<?xml version="1.0"?><ListBucketResult xmlns="s3">%s</ListBucketResult>' % inner
    yield (
        b"<Error><Code>AuthorizationHeaderMalformed</Code><Message>Wrong</Message>"
        b"<Region>eu-west-1</Region></Error>"
    )


def profile(_command: Path) -> Seeds:
    keys = b"aws_access_key_id = a\r\naws_secret_access_key=b ; new\naws_session_token = c\n"
    yield b"\xef\xbb\xbf# mine\n[default]\n" + keys + b"[work]\nrole_arn = r\nsso_session = s\n"
    yield (
        b'[profile "work"]\nregion = cn-north-1\nservices = own\n' + keys + b"[services own]\n"
        b"s3 =\n  endpoint_url = http://127.0.0.1:9/s3/\n"
    )


def metadata(_command: Path) -> Seeds:
    entries = [
        {"name": "n", "field_name": "n", "pandas_type": "categorical", "metadata": None},
        {"name": None, "field_name": "g", "pandas_type": "object"},
    ]
    labels = {"kind": "range", "name": "é\n😀", "start": 9, "stop": 3, "step": -2}
    names = [{"pandas_type": "int64"}]
    covering = {"bbox": {"xmin": ["n", "x"]}}
    crs = {"id": {"authority": "EPSG", "code": 3857}, "scale": [1e-9, float("nan"), True]}
    shapes = {"geometry_types": ["Point"], "crs": crs, "edges": "spherical", "covering": covering}
    for value in [
        {"index_columns": [labels], "columns": entries, "column_indexes": names},
        {"index_columns": ["n", "g"], "columns": entries},
        {"primary_column": "n", "columns": {"n": {"crs": "{}", "epoch": 2020.5}, "g": shapes}},
        {"info": {"features": {"n": {"dtype": "int64"}}}, "fingerprint": "0"},
    ]:
        yield json.dumps(value).encode()


MAKERS = {
    make.__name__: make
    for make in (
        expression,
        col,
        parquet,
        arrow,
        csv,
        jsonl,
        npy,
        roaring,
        nested,
        tzif,
        metadata,
        server,
        delta,
        deletions,
        labels,
        listing,
        profile,
        stream,
        snappy,
        expansion,
    )
}


def write_seeds(target: str, command: Path, folder: Path) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for number, seed in enumerate(MAKERS[target](command)):
        paths.append(folder / f"seed-{number:02}")
        paths[-1].write_bytes(seed)
    return paths
