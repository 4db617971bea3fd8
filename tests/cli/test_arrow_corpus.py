"""The public Arrow test files."""

import pyarrow as pa
import pytest
from arrow_support import assert_kept, assert_read, decoded, rewritten


@pytest.fixture(scope="module")
def files(corpus):
    paths = sorted([*corpus.glob("arrow/*.arrow_file"), *corpus.glob("arrow/*.stream")])
    assert paths
    return {path: decoded(path.read_bytes()) for path in paths}


def is_computable(kind):
    if pa.types.is_dictionary(kind) or pa.types.is_run_end_encoded(kind):
        return is_computable(kind.value_type)
    if pa.types.is_decimal(kind):
        return kind.precision <= 38
    return not (pa.types.is_nested(kind) or "interval" in str(kind))


def named_leaves(table):
    """Without the columns that share a name, which cannot be chosen."""
    table = table.flatten()
    return [f for f in table.schema if table.column_names.count(f.name) == 1], table


def test_columns_and_struct_leaves_have_pyarrows_values(bitfilter, files):
    for path, source in files.items():
        fields, table = named_leaves(source)
        names = [field.name for field in fields if is_computable(field.type)]
        if names:
            selection = ",".join(f'"{name}"' for name in names)
            assert_read(bitfilter, table.select(names), path, "-s", selection)
        assert int(bitfilter(path, "-c").text) == table.num_rows


def test_other_columns_are_refused_by_name(bitfilter, files):
    for path, table in files.items():
        for field in [field for field in table.schema if not is_computable(field.type)][:2]:
            bitfilter.fails(
                path, "-s", f'"{field.name}"', "--to=col", says=[field.name, "--select"]
            )


def test_a_copy_has_the_same_rows_schema_and_metadata(bitfilter, files):
    for path, table in files.items():
        kind = "stream" if path.suffix == ".stream" else "file"
        assert_kept(rewritten(bitfilter, kind=kind, stdin=path.read_bytes()), table)


def test_every_type_is_carried_through_a_filter(bitfilter, files):
    for path, table in files.items():
        rows = [row for row in range(table.num_rows) if row % 3 != 1]
        bits = sum(1 << row for row in rows).to_bytes((table.num_rows + 7) // 8, "little")
        (bitfilter.folder / "rows.bitmap").write_bytes(bits)
        kind = "file" if path.suffix == ".stream" else "stream"
        args = (path, "--mask", "rows.bitmap", "--compress", "lz4")
        assert_kept(rewritten(bitfilter, *args, kind=kind), table, rows)
