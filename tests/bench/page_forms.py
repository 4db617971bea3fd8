"""page_forms.py FOLDER: Parquet files with a column for each of the GPU's decoders."""

import sys
from pathlib import Path
from typing import Any

import click_log
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

GROUP_ROWS, GROUPS = 120_000, 8


def main(folder: Path) -> None:
    rows, random = GROUP_ROWS * GROUPS, np.random.default_rng(0)
    prices = random.integers(0, 10**7, rows)
    urls = click_log.draw_rows(0, rows, rows)["url"]
    # Each column's values, encoding and codec.
    forms: dict[str, tuple[Any, str | None, str]] = {
        "plain-int64": (prices, "PLAIN", "none"),
        "plain-int64-nulls": (pa.array(prices, mask=random.random(rows) < 0.1), "PLAIN", "none"),
        "plain-text": (urls, "PLAIN", "none"),
        "codes-of-10-bits": (random.integers(0, 1000, rows), None, "none"),
        "delta-int64": (prices.cumsum(), "DELTA_BINARY_PACKED", "none"),
        "delta-length-text": (urls, "DELTA_LENGTH_BYTE_ARRAY", "none"),
        "split-float64": (prices / 100, "BYTE_STREAM_SPLIT", "none"),
        "snappy-plain-text": (urls, "PLAIN", "snappy"),
        "snappy-plain-int64": (prices, "PLAIN", "snappy"),
        "lz4-plain-text": (urls, "PLAIN", "lz4"),
        "lz4-plain-int64": (prices, "PLAIN", "lz4"),
        "zstd-plain-text": (urls, "PLAIN", "zstd"),
        "zstd-plain-int64": (prices, "PLAIN", "zstd"),
    }
    pq.write_table(
        pa.table({name: values for name, (values, _, _) in forms.items()}),
        folder / "forms.parquet",
        row_group_size=GROUP_ROWS,
        use_dictionary=[name for name, (_, encoding, _) in forms.items() if not encoding],
        column_encoding={name: encoding for name, (_, encoding, _) in forms.items() if encoding},
        compression={name: codec for name, (_, _, codec) in forms.items()},
    )
    pq.write_table(
        pa.table({"crc-plain-int64": prices}),
        folder / "checksums.parquet",
        row_group_size=GROUP_ROWS,
        use_dictionary=False,
        compression="none",
        write_page_checksum=True,
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
