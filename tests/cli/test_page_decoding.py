"""A GPU decodes Parquet's pages itself, and gives the CPU's values and errors."""

import random
import re
import struct
import uuid
import zlib

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from gpu_pages import assert_kernels_decode, assert_same_outcome, every_value, work_of
from parquet_support import (
    DECIMALS,
    INTEGERS,
    SMALL_PAGES,
    assert_same_values,
    encoded,
    flat_table,
    saved,
)
from servers import serving, with_own_socket

pytestmark = pytest.mark.unserved

FORMS = {
    "large dictionaries": {"write_page_checksum": True},
    "small dictionaries": {"compression": "lz4"},
    "plain": {"use_dictionary": False, "compression": "none", "write_page_checksum": True},
    "fallback": {"dictionary_pagesize_limit": 600, "compression": "zstd"},
    "for the host": {"dictionary_pagesize_limit": 600, "compression": "gzip"},
    "integer decimals": {"store_decimal_as_integer": True, "use_dictionary": False},
    "delta": encoded(
        DELTA_BINARY_PACKED=INTEGERS, DELTA_LENGTH_BYTE_ARRAY=["string", "binary"], RLE=["bool"]
    ),
    "split": encoded(BYTE_STREAM_SPLIT=["float32", "float64", *INTEGERS, *DECIMALS]),
}


@pytest.mark.parametrize(("version", "nulls"), [("1.0", 0.2), ("2.0", 0)])
@pytest.mark.parametrize("form", FORMS)
def test_every_type_is_decoded_in_each_form(gpu, form, version, nulls):
    table = flat_table(1300, distinct=20 if form == "small dictionaries" else 400, nulls=nulls)
    options = {**SMALL_PAGES, "write_batch_size": 350, **FORMS[form]}
    path = saved(gpu, table, data_page_version=version, **options)
    work = assert_kernels_decode(gpu, path, table)
    codec = options.get("compression")
    # In version 2, a page that compression would not shrink is stored as it is.
    assert version == "2.0" or (work.expanded > 0) == (codec not in ("none", "gzip"))
    assert version == "2.0" or (work.expanded_on_host > 0) == (codec == "gzip")


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("dictionary", [False, True])
def test_pages_and_columns_without_a_value_are_null(gpu, version, dictionary):
    late = [None] * 1100 + list(range(200))
    table = pa.table(
        {
            "numbers": pa.array(late),
            "texts": pa.array(late).cast(pa.string()),
            "no numbers": pa.nulls(1300, pa.int16()),
            "no texts": pa.nulls(1300, pa.string()),
            "empty": [""] * 1300,
        }
    )
    options = {"data_page_version": version, "use_dictionary": dictionary, "max_rows_per_page": 300}
    assert_kernels_decode(gpu, saved(gpu, table, **options), table)


@pytest.mark.parametrize("options", [{}, {"use_dictionary": False}], ids=["codes", "plain"])
def test_rarer_types_have_the_cpus_values(gpu, bitfilter, options):
    chance = random.Random(0)
    numbers = [chance.getrandbits(128) for _ in range(300)]
    nulls = np.arange(300) % 7 == 0
    table = pa.table(
        {
            "id": pa.array([uuid.UUID(int=n).bytes for n in numbers], pa.uuid(), mask=nulls),
            "code": pa.array([n.to_bytes(16)[:5] for n in numbers], pa.binary(5), mask=nulls),
            "half": np.array([n % 65536 for n in numbers], np.uint16).view(np.float16),
            "old": pa.array([n % 2**62 - 2**61 for n in numbers], pa.timestamp("ns"), mask=nulls),
            "s": [None if n % 5 == 0 else {"a": None if n % 3 else n % 99} for n in numbers],
        }
    )
    path = saved(gpu, table, use_deprecated_int96_timestamps=True, **options)
    names = ["id", "code", "half", "old", "s.a"]
    result = every_value(gpu, path, names, "--stats", "--select", ",".join(names))
    assert result.stdout == every_value(bitfilter, path, names, "--select", ",".join(names)).stdout
    assert work_of(result).host_chunks == 0


@pytest.fixture(scope="module")
def long_group():
    """One row group of several parts, whose pages do not end with them."""
    number = np.arange(530_000)
    text = pa.array(number // 70 % 5000).cast(pa.string())
    return pa.table({"n": pa.array(number // 90, mask=number // 5000 % 9 == 0), "t": text})


def test_the_parts_of_a_group_send_its_pages_once(gpu, bitfilter, long_group):
    path = saved(gpu, long_group, max_rows_per_page=100_001)
    job = (path, "-p", "n % 1000 = 999 AND t IS NOT NULL", "-j1", "--to", "arrow")
    result = gpu(*job, "--count-by", "n,t", "--stats")
    assert result.stdout == bitfilter(*job, "--count-by", "n,t").stdout
    assert "groups:  3 in all" in result.stderr
    assert work_of(result).decoded == 2 * 6


@pytest.mark.parametrize("form", ["large dictionaries", "small dictionaries", "fallback"])
def test_a_server_fills_its_cache_with_the_kernels(gpu, bitfilter, form):
    table = flat_table(1300, distinct=20 if form == "small dictionaries" else 400, nulls=0.2)
    path = saved(gpu, table, row_group_size=700, **FORMS[form])
    job = (path, *(f"--count-by={name}" for name in table.column_names))
    with with_own_socket(gpu) as alone, serving(alone) as server:
        result = server.client(*job, "--stats")
        assert len(server.held()) == table.num_columns
    assert result.stdout == bitfilter(*job).stdout
    assert work_of(result).decoded >= 2 * table.num_columns
    assert (work_of(result).host_chunks, work_of(result).refused) == (0, 0)


def test_a_server_decodes_a_group_once_for_all_its_parts(gpu, bitfilter, long_group):
    path = saved(gpu, long_group.slice(0, 300_000), max_rows_per_page=100_001)
    job = (path, "-p", "n % 1000 = 999", "--count-by", "n,t", "-j1")
    with with_own_socket(gpu) as alone, serving(alone, "-j1") as server:
        result = server.client(*job, "--stats")
    assert result.stdout == bitfilter(*job).stdout
    assert "added:   2 columns" in result.stderr
    assert (work_of(result).decoded, work_of(result).host_chunks) == (2 * 3, 0)


def test_only_pages_with_a_selected_row_are_sent(gpu):
    table = flat_table(3000, nulls=0.1).append_column("n", pa.array(np.arange(3000)))
    path = saved(gpu, table, max_rows_per_page=250, write_batch_size=50, use_dictionary=False)
    result = gpu(path, "-p", "n % 1500 < 20", "--to", "arrow", "--stats")
    values = pa.ipc.open_stream(result.stdout).read_all()
    assert_same_values(values, table.filter(np.arange(3000) % 1500 < 20))
    work = work_of(result)
    assert (work.decoded, work.host_chunks) == (12 + 2 * (table.num_columns - 1), 0)


def test_explain_and_stats_say_what_went_where(gpu):
    table = pa.table({name: ["a", "b"] * 8 for name in ("fast", "small", "odd", "text", "copied")})
    codecs = {"fast": "snappy", "small": "gzip", "copied": "snappy"}
    options = {"compression": codecs, "data_page_version": "1.0"}
    path = saved(gpu, table, **options, **encoded(DELTA_BYTE_ARRAY=["odd"]))
    result = gpu(path, "-p", "fast = small AND odd = 'a' AND text ~ 'a'", "--explain", "--stats")
    assert len(result.lines) == 9
    for line in (
        "on GPU:  checking, expanding and decoding fast\n",
        "on GPU:  decoding small; the host checks it and expands its gzip\n",
        "on host: checking, expanding and decoding odd\n",
        "on host: checking, expanding and decoding text\n",
        "on GPU:  checking, expanding and decoding copied, where few rows are selected\n",
        "pages:   2 decoded on the GPU; 1 expanded there, 1 on the host\n",
        "chunks:  3 decoded on the host; 0 refused by the GPU\n",
    ):
        assert line in result.stderr


@pytest.mark.parametrize("codec", ["none", "snappy", "lz4", "zstd"])
@pytest.mark.parametrize("form", ["large dictionaries", "delta", "plain"])
def test_a_damaged_page_has_the_cpus_outcome(gpu, bitfilter, form, codec, pytestconfig):
    names = ["bool", "int8", "int64", "string", "decimal18"]
    options = {**FORMS[form], "compression": codec, "write_page_checksum": False}
    table = flat_table(200, distinct=90)
    version = "2.0" if form == "delta" else "1.0"
    path = saved(gpu, table, write_statistics=False, data_page_version=version, **options)
    chunks = pq.read_metadata(path).row_group(0)
    sound, chance = path.read_bytes(), random.Random(pytestconfig.getoption("--random-seed"))
    refused = 0
    for turn in range(pytestconfig.getoption("--random-cases") // 12):
        name = names[turn % len(names)]
        chunk = chunks.column(table.column_names.index(name))
        start = chunk.dictionary_page_offset or chunk.data_page_offset
        damaged = bytearray(sound)
        for _ in range(chance.choice([1, 4])):
            place = start + chance.randrange(chunk.total_compressed_size)
            damaged[place] = chance.choice([0, 1, 0x7F, 0x80, 0xFF, damaged[place] ^ 2])
        path.write_bytes(damaged)
        refused += assert_same_outcome(gpu, bitfilter, path, [name])
    assert refused


@pytest.mark.parametrize("row", [0, 700, 1499])
def test_a_changed_value_fails_its_pages_checksum(gpu, row):
    values = [zlib.crc32(b"%d" % n) for n in range(1500)]
    options = {**FORMS["plain"], "write_statistics": False}
    path = saved(gpu, pa.table({"x": values}), **options)
    path.write_bytes(path.read_bytes().replace(struct.pack("<q", values[row]), bytes(8)))
    gpu.fails(path, "--sum", "x", says=["in.parquet", "'x'", "page at byte 4 fails its checksum"])


def test_the_corpus_has_the_cpus_values_and_errors(gpu, bitfilter, corpus):
    pages = 0
    for path in sorted(corpus.glob("*/*.parquet")):
        schema = bitfilter(path, "--schema", "--to", "arrow", status=None)
        fields = pa.ipc.open_stream(schema.stdout).read_all().to_pylist() if schema.stdout else []
        names = [f["column"] for f in fields if not re.match("parquet |null", f["type"])]
        if not names:
            continue
        chosen = ("--select", ",".join(names))
        theirs = every_value(bitfilter, path, names, *chosen, status=None)
        ours = every_value(gpu, path, names, *chosen, "--stats", status=theirs.status)
        if theirs.status == 2:
            assert ours.stderr == theirs.stderr, path
        elif "pages:" in ours.stderr:
            assert ours.stdout == theirs.stdout, path
            assert work_of(ours).refused == 0, path
            pages += work_of(ours).decoded
    assert pages > 1000


def test_an_input_may_be_larger_than_the_gpu(gpu, device):
    if device != "emu":
        pytest.skip("only the emulator's GPU can be made small")
    table = pa.table({"x": np.arange(2_000_000) % 1000})
    path = saved(gpu, table, compression="none", use_dictionary=False, row_group_size=50_000)
    job = (path, "-p", "x < 10", "-c", "-j1", "--stats")
    result = gpu(*job, env={"BITFILTER_EMULATOR_MEMORY": str(14 << 20)})
    assert result.lines == ["20000"]
    assert work_of(result).sent > 14 << 20
    assert work_of(result).host_chunks == 0
