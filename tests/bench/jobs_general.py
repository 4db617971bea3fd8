"""Jobs on other data: skew, NULLs, doubles, zstd, many files, wide rows, a pipe, JSON."""

from job import Job, anti_job, by_name, count_job, member_job, top_job


def filtered_modes_job(name: str, table: str, from_pipe: bool = False) -> Job:
    return Job(
        name,
        table,
        "-p 'x < 300' --count-by mode --sum amount --max id",
        "SELECT mode, count(*), sum(amount), max(id) FROM t WHERE x < 300 GROUP BY 1 ORDER BY 1",
        lambda pl, t, k: (
            t.filter(pl.col("x") < 300)
            .group_by("mode")
            .agg(pl.len(), pl.sum("amount"), pl.max("id"))
            .sort("mode")
        ),
        from_pipe=from_pipe,
    )


JOBS = by_name(
    top_job("skewed", "sales", "hot"),
    Job(
        "nulls",
        "sales",
        "-p 'stock > 500000 OR stock IS NULL' --count-by shelf --sum stock",
        "SELECT shelf, count(*), sum(stock) FROM t WHERE stock > 500000 OR stock IS NULL "
        "GROUP BY 1 ORDER BY 1 NULLS LAST",
        lambda pl, t, k: (
            t.filter((pl.col("stock") > 500000) | pl.col("stock").is_null())
            .group_by("shelf")
            .agg(pl.len(), pl.col("stock").cast(pl.Int64).sum())
            .sort("shelf", nulls_last=True)
        ),
    ),
    Job(
        "doubles",
        "sales",
        "-p 'lat * lat + lon * lon < 2500' --sum 'abs(lat)' --max lon",
        "SELECT count(*), sum(abs(lat)), max(lon) FROM t WHERE lat * lat + lon * lon < 2500",
        lambda pl, t, k: t.filter(pl.col("lat") ** 2 + pl.col("lon") ** 2 < 2500).select(
            pl.len(), pl.col("lat").abs().sum(), pl.max("lon")
        ),
    ),
    Job(
        "point",
        "events",
        "-p 'id BETWEEN 30000 AND 30002'",
        "FROM t WHERE id BETWEEN 30000 AND 30002",
        lambda pl, t, k: t.filter(pl.col("id").is_between(30000, 30002)),
    ),
    count_job(
        "like",
        "visits",
        "url LIKE '%checkout/7%'",
        lambda pl: pl.col("url").str.contains("checkout/7", literal=True),
    ),
    member_job("in-text", "visits", "email", "listed"),
    top_job("by-text", "visits", "email"),
    top_job("by-two", "sales", "shop,day"),
    Job(
        "by-year",
        "events",
        "--add 'y=year(day)' --count-by y",
        "SELECT year(day), count(*) FROM t GROUP BY 1 ORDER BY 1",
        lambda pl, t, k: t.group_by(y=pl.col("day").dt.year()).len().sort("y"),
    ),
    filtered_modes_job("zstd", "zstd"),
    anti_job("anti", "events", "usr", "erased"),
    filtered_modes_job("files", "scraps"),
    Job(
        "wide",
        "wide",
        "-p 'c7 < 100 AND c400 > 500'",
        "FROM t WHERE c7 < 100 AND c400 > 500",
        lambda pl, t, k: t.filter(pl.col("c7") < 100, pl.col("c400") > 500),
        writes="parquet",
    ),
    filtered_modes_job("pipe", "events.csv", from_pipe=True),
    Job(
        "jsonl",
        "log.jsonl",
        "-p \"service = 'checkout' AND req.status >= 400 AND req.ms > 100\" -c",
        "SELECT count(*) FROM t WHERE service = 'checkout' AND req.status >= 400 AND req.ms > 100",
        lambda pl, t, k: t.filter(
            pl.col("service") == "checkout",
            pl.col("req").struct.field("status") >= 400,
            pl.col("req").struct.field("ms") > 100,
        ).select(pl.len()),
        jq='reduce (inputs | select(.service == "checkout" and .req.status >= 400 '
        "and .req.ms > 100)) as $row (0; . + 1)",
    ),
)
