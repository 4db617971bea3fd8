"""Writes Delta tables by the protocol document, with what the `deltalake` package cannot write."""

import datetime
import itertools
import json
import math
import struct
import uuid
import zlib
from urllib.parse import quote

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

Z85 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
PRIMITIVES = {
    pa.bool_(): "boolean",
    pa.int8(): "byte",
    pa.int16(): "short",
    pa.int32(): "integer",
    pa.int64(): "long",
    pa.float32(): "float",
    pa.float64(): "double",
    pa.string(): "string",
    pa.binary(): "binary",
    pa.date32(): "date",
    pa.timestamp("us", "UTC"): "timestamp",
    pa.timestamp("us"): "timestamp_ntz",
    pa.null(): "void",
}
FEATURES = ["deletionVectors", "columnMapping", "timestampNtz", "v2Checkpoint"]

STRINGS, NAMES = pa.map_(pa.string(), pa.string()), pa.list_(pa.string())
VECTOR = {"storageType": "string", "pathOrInlineDv": "string", "offset": "int32"}
VECTOR |= {"sizeInBytes": "int32", "cardinality": "int64"}
FILE = {"path": "string", "size": "int64", "modificationTime": "int64"}
FILE |= {"dataChange": "bool", "partitionValues": STRINGS, "deletionVector": pa.struct(VECTOR)}
CHECKPOINT = {
    "add": {**FILE, "stats": "string"},
    "remove": FILE,
    "metaData": {
        "id": "string",
        "format": pa.struct({"provider": "string", "options": STRINGS}),
        "schemaString": "string",
        "partitionColumns": NAMES,
        "configuration": STRINGS,
    },
    "protocol": {
        **dict.fromkeys(["minReaderVersion", "minWriterVersion"], "int32"),
        **dict.fromkeys(["readerFeatures", "writerFeatures"], NAMES),
    },
    "sidecar": {"path": "string", "sizeInBytes": "int64", "modificationTime": "int64"},
    "checkpointMetadata": {"version": "int64"},
}


def z85(data):
    words = struct.iter_unpack(">I", data + bytes(-len(data) % 4))
    return "".join(Z85[word // 85**place % 85] for (word,) in words for place in range(4, -1, -1))


def roaring(rows):
    """The portable 64-bit form, of arrays and bitsets in one bucket."""
    header, bodies = b"", []
    for key, group in itertools.groupby(sorted(rows), lambda row: row >> 16):
        lows = [row & 0xFFFF for row in group]
        header += struct.pack("<HH", key, len(lows) - 1)
        if len(lows) > 4096:
            bodies.append(sum(1 << low for low in lows).to_bytes(8192, "little"))
        else:
            bodies.append(struct.pack(f"<{len(lows)}H", *lows))
    offsets = list(itertools.accumulate(map(len, bodies), initial=8 + 8 * len(bodies)))[:-1]
    header += struct.pack(f"<{len(bodies)}I", *offsets)
    return struct.pack("<QIII", 1, 0, 12346, len(bodies)) + header + b"".join(bodies)


def identified(name, number, kind):
    """A field that keeps its id and its physical name whatever it is called."""
    return pa.field(name, kind, metadata={"PARQUET:field_id": str(number)})


def id_of(field):
    return int(field.metadata[b"PARQUET:field_id"])


def retyped(kind, change):
    """The type with `change` applied to the fields of its structs."""
    if pa.types.is_struct(kind):
        return pa.struct([change(field.with_type(retyped(field.type, change))) for field in kind])
    if pa.types.is_map(kind):
        return pa.map_(retyped(kind.key_type, change), retyped(kind.item_type, change))
    return pa.list_(retyped(kind.value_type, change)) if pa.types.is_list(kind) else kind


def with_ids(schema):
    numbers = itertools.count(1)
    return pa.schema(
        retyped(pa.struct(schema), lambda f: identified(f.name, next(numbers), f.type))
    )


def bound_of(scalar, is_greatest):
    """As Spark writes it: strings cut short, and times to milliseconds. None leaves it out."""
    try:
        value = scalar.as_py()
    except (OverflowError, ValueError):
        return None
    if isinstance(value, str):
        return value[:4] + "\x7f" * (is_greatest and len(value) > 4)
    if isinstance(value, datetime.datetime):
        return value.isoformat(timespec="milliseconds").replace("+00:00", "Z")
    if isinstance(value, datetime.date):
        return value.isoformat()
    if pa.types.is_decimal(scalar.type) and value is not None:
        return float(value)  # as delta-rs does
    is_unfit = isinstance(value, bytes) or (isinstance(value, float) and not math.isfinite(value))
    return None if is_unfit else value


def statistics_of(table):
    stats = {"numRecords": len(table), "minValues": {}, "maxValues": {}, "nullCount": {}}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_nested(column.type) or column.type == pa.null():
            continue
        extremes = pc.min_max(column)
        stats["minValues"][name] = bound_of(extremes["min"], False)
        stats["maxValues"][name] = bound_of(extremes["max"], True)
        stats["nullCount"][name] = column.null_count
    return stats


class DeltaLog:
    """Version 0 has the protocol and the metadata, and whatever is committed first."""

    def __init__(self, folder, schema, partitions=(), mapping=None, features=FEATURES):
        self.folder, self.log = folder, folder / "_delta_log"
        self.log.mkdir(parents=True)
        self.mapping, self.partitions, self.version, self.live = mapping, partitions, -1, {}
        self.uuids = (uuid.UUID(int=n * 0x9E3779B97F4A7C15 % 2**128) for n in itertools.count(1))
        self.protocol = {"minReaderVersion": 3, "minWriterVersion": 7}
        self.protocol |= dict.fromkeys(["readerFeatures", "writerFeatures"], list(features))
        self.set_schema(with_ids(schema))

    def physical_name(self, field):
        return f"col-{id_of(field)}" if self.mapping else field.name

    def delta_type(self, kind):
        if pa.types.is_struct(kind):
            return {"type": "struct", "fields": list(map(self.delta_field, kind))}
        if pa.types.is_map(kind):
            key, value = map(self.delta_type, (kind.key_type, kind.item_type))
            return {"type": "map", "keyType": key, "valueType": value, "valueContainsNull": True}
        if pa.types.is_list(kind):
            element = self.delta_type(kind.value_type)
            return {"type": "array", "elementType": element, "containsNull": True}
        return PRIMITIVES.get(kind) or f"decimal({kind.precision},{kind.scale})"

    def delta_field(self, field):
        metadata = {
            "delta.columnMapping.id": id_of(field),
            "delta.columnMapping.physicalName": self.physical_name(field),
        }
        return {
            "name": field.name,
            "type": self.delta_type(field.type),
            "nullable": True,
            "metadata": metadata if self.mapping else {},
        }

    def set_schema(self, schema):
        """Its fields are `identified`. Gives the action."""
        self.schema = schema
        mapped = {"delta.columnMapping.mode": self.mapping, "delta.columnMapping.maxColumnId": "99"}
        self.metadata = {
            "id": str(uuid.UUID(int=1)),
            "format": {"provider": "parquet", "options": {}},
            "schemaString": json.dumps(self.delta_type(pa.struct(schema))),
            "partitionColumns": list(self.partitions),
            "configuration": mapped if self.mapping else {},
        }
        return {"metaData": self.metadata}

    def as_stored(self, table, name_of):
        def rename(field):
            return field.with_name(name_of(field))

        fields = retyped(pa.struct([self.schema.field(n) for n in table.column_names]), rename)
        columns = [c.combine_chunks().view(f.type) for c, f in zip(table, fields, strict=True)]
        return pa.table(columns, pa.schema(fields))

    def add(self, name, table, partition=None, stats=True, write=pq.write_table, **options):
        """Writes a file, and gives the action. By id, its names are not those of the log."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        physical = stored = self.as_stored(table, self.physical_name)
        if self.mapping == "id":
            stored = self.as_stored(table, lambda field: f"other-{id_of(field)}")
        write(stored, path, **options)
        values = {self.physical_name(self.schema.field(k)): v for k, v in (partition or {}).items()}
        add = {"path": quote(name, safe="/="), "size": path.stat().st_size}
        add |= {"partitionValues": values, "modificationTime": 0, "dataChange": True}
        if stats:
            add["stats"] = json.dumps(statistics_of(physical) if stats is True else stats)
        return {"add": add}

    def vector(self, rows, storage):
        data = struct.pack("<I", 1681511377) + roaring(rows)
        descriptor = {"storageType": storage, "sizeInBytes": len(data), "cardinality": len(rows)}
        if storage == "i":
            return {**descriptor, "pathOrInlineDv": z85(data)}
        name = next(self.uuids)
        path = self.folder / "d v" if storage == "p" else self.folder / "xy"
        path.mkdir(exist_ok=True)
        path /= f"deletion_vector_{name}.bin"
        # A vector with no rows comes before it in every other file.
        blocks = [data[:4] + bytes(8)] * (name.int % 2) + [data]
        blocks = [struct.pack(f">I{len(b)}sI", len(b), b, zlib.crc32(b)) for b in blocks]
        path.write_bytes(b"\1" + b"".join(blocks))
        place = path.as_uri() if storage == "p" else "xy" + z85(name.bytes)
        return {**descriptor, "pathOrInlineDv": place, "offset": 1 + sum(map(len, blocks[:-1]))}

    def delete(self, action, rows, storage="u"):
        """The actions that make `rows` the file's deleted ones: its new `add`, and a `remove`."""
        add = {**action["add"], "deletionVector": self.vector(rows, storage)}
        if "stats" in add:
            add["stats"] = json.dumps({**json.loads(add["stats"]), "tightBounds": False})
        return {"add": add}, self.remove(action)

    def remove(self, action):
        kept = "path", "deletionVector", "dataChange"
        return {"remove": {key: value for key, value in action["add"].items() if key in kept}}

    def path_of(self, version, ending="json"):
        return self.log / f"{version:020}.{ending}"

    def commit(self, *actions):
        self.version += 1
        for action in actions:
            if "remove" in action:
                self.live.pop(action["remove"]["path"], None)
        self.live |= {action["add"]["path"]: action for action in actions if "add" in action}
        first = [] if self.version else self.header()
        write_actions([{"commitInfo": {}}, *first, *actions], self.path_of(self.version))

    def header(self):
        return [{"protocol": self.protocol}, {"metaData": self.metadata}]

    def checkpoint(self, kind="classic"):
        """Of the kinds in CHECKPOINTS. Gives its files, with the sidecars last."""
        adds = [*self.live.values(), {"remove": {"path": "gone.parquet", "dataChange": True}}]
        rows, files, sidecars = self.header(), {}, {}
        if kind.startswith("v2"):
            rows.append({"checkpointMetadata": {"version": self.version}})
        if "sidecars" in kind:
            for half in adds[::2], adds[1::2]:
                path = self.log / "_sidecars" / f"{next(self.uuids)}%side.parquet"
                path.parent.mkdir(exist_ok=True)
                write_actions(half, path)
                sidecar = {"sizeInBytes": path.stat().st_size, "modificationTime": 0}
                sidecars[path] = {"sidecar": {"path": quote(path.name), **sidecar}}
        rows += sidecars.values() or adds
        if kind == "parts":
            files = {f"{part + 1:010}.{3:010}.parquet": rows[part::3] for part in range(3)}
        elif "classic" in kind:
            files = {"parquet": rows}
        else:
            files = {f"{next(self.uuids)}.{'json' if 'json' in kind else 'parquet'}": rows}
        paths = [self.path_of(self.version, f"checkpoint.{ending}") for ending in files]
        for path, actions in zip(paths, files.values(), strict=True):
            write_actions(actions, path)
        return [*paths, *sidecars]

    def clean_up(self):
        """Removes the commits before the last."""
        for version in range(self.version):
            self.path_of(version).unlink(missing_ok=True)


CHECKPOINTS = [
    "classic",
    "parts",
    "v2 json",
    "v2 parquet",
    "v2 json sidecars",
    "v2 parquet sidecars",
    "v2 classic sidecars",
]


def write_actions(actions, path, row_group_size=3):
    if path.suffix == ".json":
        path.write_text("".join(json.dumps(action) + "\n" for action in actions))
    else:
        schema = pa.schema({name: pa.struct(fields) for name, fields in CHECKPOINT.items()})
        pq.write_table(pa.Table.from_pylist(actions, schema), path, row_group_size=row_group_size)
