"""to_parquet.py FILE COMMAND...: has pyarrow write bitfilter's rows, with its default options."""

import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq

GROUP_ROWS = 1 << 20  # what pyarrow cuts a whole table into


def main(path: str, *command: str) -> int:
    result = subprocess.run([*command, "--to=parquet"], stdout=subprocess.PIPE, check=False)
    if result.returncode == 0:
        rows = pq.ParquetFile(pa.BufferReader(result.stdout))
        with pq.ParquetWriter(path, rows.schema_arrow) as writer:
            for batch in rows.iter_batches(GROUP_ROWS):
                writer.write_batch(batch)
    return result.returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
