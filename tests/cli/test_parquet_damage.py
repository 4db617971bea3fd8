"""A file that cannot be read gets one error, with its name and the cause."""

import base64
import random
import struct

import pyarrow as pa
import pytest
from parquet_support import (
    BINARY,
    I32,
    I64,
    STRUCT,
    edited_footer,
    first_chunk,
    first_column,
    flat_table,
    handmade,
    nested_table,
    saved,
)

TABLE = pa.table({"x": list(range(100))})


@pytest.mark.parametrize("size", [4, 11, 200, -1])
def test_a_truncated_file_is_called_so(bitfilter, size):
    path = saved(bitfilter, TABLE)
    path.write_bytes(path.read_bytes()[:size])
    bitfilter.fails(path, "-c", says=["in.parquet", "truncated"])


@pytest.mark.parametrize("plain_footer", [False, True])
def test_an_encrypted_file_is_called_so(bitfilter, plain_footer):
    encryption = pytest.importorskip("pyarrow.parquet.encryption")

    class BareKeys(encryption.KmsClient):
        def wrap_key(self, key, _master):
            return base64.b64encode(key)

    settings = encryption.EncryptionConfiguration(
        "footer", column_keys={"key": ["x"]}, plaintext_footer=plain_footer, double_wrapping=False
    )
    factory = encryption.CryptoFactory(lambda _: BareKeys())
    properties = factory.file_encryption_properties(encryption.KmsConnectionConfig(), settings)
    path = saved(
        bitfilter, TABLE.add_column(1, "open", TABLE["x"]), encryption_properties=properties
    )
    bitfilter.fails(path, says=["in.parquet", "encrypted"])
    bitfilter.fails(path, "-o", "copy.parquet", says=["in.parquet", "encrypted"])


@pytest.mark.parametrize(
    ("structure", "field", "value", "cause"),
    [
        (first_chunk, 8, [STRUCT, {1: [STRUCT, {}]}], "encrypted"),
        (first_chunk, 1, [BINARY, b"other.parquet"], "another file"),
        (first_column, 4, [I32, 3], "LZO"),
        (first_column, 4, [I32, 42], "compression number 42"),
        (first_column, 1, [I32, 5], "type of the schema"),
        (first_column, 5, [I64, 2**50], "rows of its row group"),
        (first_column, 9, [I64, -5], "outside the file"),
        (lambda footer: footer, 3, [I64, 101], "number of rows"),
        (lambda footer: footer[2][1][1][0], 5, [I32, 2**31 - 1], "schema is malformed"),
    ],
)
def test_a_footer_that_cannot_be_followed_names_the_cause(
    bitfilter, structure, field, value, cause
):
    path = saved(bitfilter, TABLE)
    with edited_footer(path) as footer:
        structure(footer)[field] = value
    bitfilter.fails(path, says=["in.parquet", cause])


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        ((2, 0, 3, struct.pack("<i", 1)), "too few"),
        ((2, 8, 3, bytes([1, 4, 0])), "dictionary page is missing"),
        ((2, 5, 3, bytes([0, 0, 2, 0])), "delta"),
        ((2, 10, 3, bytes(8)), "encoding number 10"),
    ],
)
def test_a_page_that_cannot_be_decoded_names_its_column(bitfilter, page, cause):
    path = handmade(bitfilter.folder / "in.parquet", [page], rows=2, repetition=0)
    bitfilter.fails(path, says=["in.parquet", "'x'", cause])


@pytest.mark.parametrize("job", [["-c", "-p", "x > 5"], ["--verify"], ["-o", "copy.parquet"]])
def test_a_changed_value_fails_its_pages_checksum(bitfilter, job):
    path = saved(bitfilter, TABLE, compression="none", write_page_checksum=True)
    path.write_bytes(path.read_bytes().replace(struct.pack("<q", 55), struct.pack("<q", 56)))
    bitfilter.fails(path, *job, says=["in.parquet", "checksum"])
    assert not (bitfilter.folder / "copy.parquet").exists()


@pytest.mark.parametrize("table", [flat_table(60, 9), nested_table(40)], ids=["flat", "nested"])
@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_random_damage_ends_in_a_result_or_one_error(bitfilter, table, version):
    options = {"data_page_version": version, "write_page_index": True, "store_schema": False}
    path = saved(bitfilter, table, compression="none", **options)
    sound, chance, refused = path.read_bytes(), random.Random(0), 0
    for _ in range(60):
        damaged = bytearray(sound)
        for _ in range(3):
            damaged[chance.randrange(8, len(sound))] = chance.choice([0, 1, 0x7F, 0x80, 0xFF])
        path.write_bytes(damaged)
        result = bitfilter(path, "-p", "pick < 80", "-o", "out.parquet", status=None)
        assert (result.status, result.stderr.count("bitfilter: ")) in [(0, 0), (2, 1)]
        refused += result.status == 2
    assert refused
