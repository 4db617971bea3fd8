"""The files that the manual's examples name without showing them."""

import gzip
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
from delta_support import DeltaLog

EVENTS = """\
at,usr,mode,x,qty,price,discount,comment,unit price
2024-03-01 05:00:00,1,AIR,7,3,10.5,0.06,urgent,3.5
2024-03-01 09:30:00,2,SHIP,2,30,4.25,0.01,,2.0
2024-03-02 23:10:00,3,RAIL,900,12,99.0,0.07,fragile,8.25
"""
LOG = '{"level":"error","req":{"status":500,"ms":1.50}}\n'
TEXTS = {
    "log.jsonl": LOG,
    "events.csv": EVENTS,
    "in.csv": EVENTS,
    "erased.csv": "usr\n2\n",
    "checks.txt": "priced = price > 0\n",
    "rules.txt": "age = age >= 0\nhas-email = email LIKE '%@%'\n",
    "people.csv": "id,age,email\n1,30,a@example.org\n"
    "2,-1,b@example.org\n3,,c\n4,51,\n5,8,e@example.org\n",
    "mail.txt": "a@example.org\n",
    "signups.csv": "mail\nA@example.org\nb@example.org\n",
    "products.csv": "sku,kind\n1,toy\n2,tool\n",
}
CONVERTED = {
    "events.col": EVENTS,
    "events.parquet": EVENTS,
    "events.arrow": EVENTS,
    "orders.parquet": EVENTS,
    "trips.parquet": "day,mode\n2024-03-01,AIR\n",
    "day/0.parquet": EVENTS,
    "day/1.parquet": EVENTS,
    "quotes.parquet": "symbol,at,bid\nA,2024-03-01 09:00:00,9.5\n",
    "trades.parquet": "symbol,at,price\nA,2024-03-01 09:00:01,9.75\n",
    "yesterday.parquet": "sku,price\n1,12.5\n2,\n",
    "today.parquet": "sku,price\n1,13.5\n2,\n",
    "sales.col": "sku,price\n1,12.5\n2,70\n",
}


def write_samples(bitfilter, data):
    folder = bitfilter.folder
    shutil.copytree(data, folder / "data")
    for path in ("in.col", "recipes/ranges.csv", "recipes/log.csv"):
        shutil.copy(data / path, folder)
    for name, text in TEXTS.items():
        (folder / name).write_text(text)
    (folder / "day").mkdir()
    for name, text in CONVERTED.items():
        bitfilter("-o", name, stdin=text)
    baskets = {"id": [1], "items": [["tea"]], "buyer": [{"country": "NO", "tags": ["new"]}]}
    pq.write_table(pa.table(baskets), folder / "baskets.parquet")
    orders = pa.table({"id": [1, 2, 3], "usr": [1, 2, 2], "price": [10.5, 4.25, 99.0]})
    log = DeltaLog(folder / "orders", orders.schema)
    log.commit(first := log.add("a.parquet", orders))
    log.commit(*log.delete(first, [1]))
    (folder / "events.csv.gz").write_bytes(gzip.compress(EVENTS.encode()))
    (folder / "log.jsonl.gz").write_bytes(gzip.compress(LOG.encode()))
    (folder / "prices.bin").write_bytes(b"\x00\x00\x20\x41" * 3)
