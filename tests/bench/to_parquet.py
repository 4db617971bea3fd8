"""to_parquet.py FILE COMMAND...: writes bitfilter's rows as Parquet with pyarrow's defaults."""

import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq

GROUP_ROWS = 1 << 20  # what pyarrow cuts a whole table into


def copy(reader: pa.RecordBatchReader, path: str) -> None:
    with pq.ParquetWriter(path, reader.schema) as writer:
        pending = reader.schema.empty_table()
        for batch in reader:
            pending = pa.concat_tables([pending, pa.table(batch)])
            while len(pending) >= GROUP_ROWS:
                writer.write_table(pending[:GROUP_ROWS])
                pending = pending[GROUP_ROWS:]
        if len(pending):
            writer.write_table(pending)


def main(path: str, *command: str) -> int:
    with subprocess.Popen([*command, "--to", "arrow"], stdout=subprocess.PIPE) as source:
        copy(pa.ipc.open_stream(source.stdout), path)
    return source.returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
