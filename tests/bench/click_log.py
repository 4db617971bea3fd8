"""A click log with the skew, runs, lengths and compressibility of a real one. FACTS lists them.

Each URL, search phrase and user is first a number. Some numbers are new, some are drawn from a
popular set in which the nth is about n times rarer than the first, and the other rows repeat a
recent one. A number's text is words picked by its hash, so that files made apart agree on it.
"""

from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# What was measured on the real log, and how to measure it on the table `t`.
FACTS = {
    "url mean bytes": (81, "avg(strlen(url))"),
    "url median": (56, "approx_quantile(strlen(url), 0.5)"),
    "url 99th percentile": (730, "approx_quantile(strlen(url), 0.99)"),
    "url distinct %": (18, "100 * (SELECT count(*) FROM urls) / count(*)"),
    "url commonest %": (3, "100 * (SELECT max(n) FROM urls) / count(*)"),
    "url Snappy ratio": (3.5, "(SELECT sum(plain) / sum(packed) FROM url_chunks)"),
    "phrase empty %": (87, "100 * count_if(phrase = '') / count(*)"),
    "phrase mean bytes": (50, "avg(nullif(strlen(phrase), 0))"),
    "phrase distinct %": (6, "100 * count(DISTINCT hash(phrase)) / count(*)"),
    "user distinct %": (18, "100 * count(DISTINCT user) / count(*)"),
    "adv non-zero %": (0.6, "100 * count_if(adv <> 0) / count(*)"),
}
TOLERANCE = 0.15

WORDS, SITES = 50_000, 20_000
SITE_ROWS = 4000  # the log is in the order of its sites, so this many new pages share one
NEW = 1 << 40  # new numbers are this plus their row's; popular ones lie below it
# Shares of the URLs, and the words that they have at most.
URL_WORDS = {0: 0, 0.2: 2, 0.5: 5.4, 0.75: 9, 0.9: 14, 0.97: 28, 0.99: 68, 1: 100}
LONG_URL_WORDS = 29  # from here on, a URL holds an escaped query
FIRST_SECOND, LOG_DAYS = 1_372_636_800, 31  # July 2013
FIRST_COUNTER = 60
WIDTHS = (1368, 1638, 1996, 1368, 1087, 1750, 1917, 1638, 1368, 1828, 508, 1250, 339, 2038, 0)


def mixed(numbers: Any, salt: Any = 0) -> Any:
    """64 random bits for each number. No two numbers get the same."""
    bits = (numbers + (salt << 44) + 1).astype(np.uint64) * np.uint64(0xD1342543DE82EF95)
    bits = (bits ^ bits >> np.uint64(32)) * np.uint64(0xAF251AF3B0F025B5)
    return bits ^ bits >> np.uint64(29)


def fraction(numbers: Any, salt: Any) -> Any:
    return (mixed(numbers, salt) >> np.uint64(11)) / 2**53


def ranks(fractions: Any, count: int, head: int = 3) -> Any:
    """Zipf's law on 0 to count - 1. The first `head` or so are about equally common."""
    return (head * (count / head + 1) ** fractions - head).astype(np.int64)


@cache
def vocabulary() -> dict[str, Any]:
    random = np.random.default_rng(0)

    def words(consonants: str, vowels: str, count: int) -> list[str]:
        syllables = [c + v + end for c in consonants for v in vowels for end in ("", "", c)]
        picks = random.integers(0, len(syllables), (count, 4)).tolist()
        sizes = random.choice([1, 2, 2, 2, 3, 3, 3, 4], count)
        return ["".join(syllables[k] for k in p[:n]) for p, n in zip(picks, sizes, strict=True)]

    latin = words("bcdfghklmnprstvz", "aeiou", WORDS)
    russian = words("бвгдзклмнпрстхчш", "аеиоуыя", WORDS)
    path = [
        f"/{russian[k]}" if k % 50 == 49 else "//-_&?=/"[k % 8] + (str(k) if k % 5 == 4 else word)
        for k, word in enumerate(latin)
    ]
    sites = [
        f"http{'s' * (k % 9 == 8)}://{'www.' * (k % 3 == 2)}{word}.{('ru', 'ru', 'com')[k % 3]}"
        for k, word in enumerate(words("bcdfghklmnprstvz", "aeiou", SITES))
    ]
    return {
        "site": pa.array(sites),
        "path": pa.array(path + [quote(word[:2]) for word in russian]),
        "phrase": pa.array([latin[k] if k % 12 == 11 else russian[k] for k in range(WORDS)]),
    }


def spread(counts: Any) -> tuple[Any, Any, Any]:
    """For texts of so many words: their offsets, and each word's text and place in it."""
    offsets = np.concatenate([[0], np.cumsum(counts)])
    owners = np.repeat(np.arange(len(counts)), counts)
    return offsets, owners, np.arange(len(owners)) - offsets[owners]


def sentences(kind: str, offsets: Any, picks: Any, between: str) -> Any:
    words = pa.ListArray.from_arrays(offsets.astype(np.int32), vocabulary()[kind].take(picks))
    return pc.binary_join(words, between)


def url_texts(pages: Any) -> Any:
    sections = np.where(pages < NEW, pages, pages // SITE_ROWS)
    sites = ranks(fraction(sections, 1), SITES)
    # The best known pages are short.
    shares = fraction(pages, 2) * np.where(pages < 100, 0.75, 1)
    counts = np.interp(shares, list(URL_WORDS), list(URL_WORDS.values())).round().astype(np.int64)
    offsets, owners, places = spread(counts)
    # Most words come from the site's own pattern, and the others belong to the page.
    is_own = fraction(pages[owners], places + 10) < 0.5
    picks = ranks(fraction(np.where(is_own, pages[owners], sites[owners]), places + 200), WORDS)
    picks += WORDS * ((counts[owners] >= LONG_URL_WORDS) & (places > 5))
    referrers = pa.array(["/", "?from=google.ru&id="]).take((fraction(pages, 3) < 2e-4).astype(int))
    names = pc.cast(mixed(pages, 4) % np.uint64(10**8), pa.string())
    paths = sentences("path", offsets, picks, "")
    return pc.binary_join_element_wise(
        vocabulary()["site"].take(sites), paths, referrers, names, ""
    )


def phrase_texts(phrases: Any) -> Any:
    offsets, owners, places = spread(2 + (7.6 * fraction(phrases, 5) ** 2).astype(np.int64))
    return sentences(
        "phrase", offsets, ranks(fraction(phrases[owners], places + 10), WORDS, 30), " "
    )


def draw_numbers(random: Any, rows: Any, new_share: float, popular: int) -> Any:
    is_new = random.random(len(rows)) < new_share
    return np.where(is_new, NEW + rows, ranks(random.random(len(rows)), popular))


def repeat_recent(random: Any, count: int, share: float, distance: int) -> tuple[Any, Any]:
    """The rows that draw a value, and for every row which of those values it has."""
    draws = random.random(count) >= share
    draws[:1] = True
    back = np.where(draws, 0, random.geometric(1 / distance, count) - 1)
    return np.flatnonzero(draws), np.maximum(np.cumsum(draws) - 1 - back, 0)


def draw_urls(random: Any, rows: Any, total: int) -> Any:
    drawn, picks = repeat_recent(random, len(rows), 0.64, 12)
    pages = 1 + draw_numbers(random, rows[drawn], 0.44, total // 20)
    pages[random.random(len(pages)) < 0.03] = 0
    return url_texts(pages).take(picks)


def draw_phrases(random: Any, rows: Any, total: int) -> Any:
    searches = np.flatnonzero(random.random(len(rows)) < 0.13)
    drawn, picks = repeat_recent(random, len(searches), 0.25, 2)
    texts = phrase_texts(draw_numbers(random, rows[searches[drawn]], 0.5, total // 20))
    choices = np.zeros(len(rows), np.int64)
    choices[searches] = 1 + picks
    return pa.concat_arrays([pa.array([""]), texts]).take(choices)


def draw_users(random: Any, rows: Any, total: int) -> Any:
    """A run of rows for each visit. Most are short, and a few have hundreds."""
    lengths = np.ceil(random.lognormal(0.75, 1.2, len(rows))).astype(np.int64)
    lengths = lengths[: np.searchsorted(np.cumsum(lengths), len(rows)) + 1]
    return np.repeat(draw_numbers(random, rows[: len(lengths)], 0.8, total), lengths)[: len(rows)]


def draw_rows(first: int, end: int, total: int) -> dict[str, Any]:
    random, rows = np.random.default_rng(first), np.arange(first, end)
    users = draw_users(random, rows, total)
    is_advert = random.random(len(rows)) < 0.006
    return {
        "watch": mixed(rows, 6).view(np.int64),
        "user": mixed(users, 7).view(np.int64),
        "ip": mixed(mixed(users, 8) % np.uint64(total // 8 + 1)).astype(np.uint32).view(np.int32),
        "url": draw_urls(random, rows, total),
        "phrase": draw_phrases(random, rows, total),
        "adv": (is_advert * (1 + ranks(random.random(len(rows)), 60))).astype(np.int16),
        "width": np.array(WIDTHS, np.int16)[ranks(fraction(users, 9), len(WIDTHS))],
        "refresh": (random.random(len(rows)) < 0.1).astype(np.int16),
    }


def draw_hits(first: int, end: int, total: int) -> dict[str, Any]:
    """The log with the further columns of ClickBench's queries, whose shares are only plausible."""
    log, rows = draw_rows(first, end, total), np.arange(first, end)
    random, users = np.random.default_rng([first, 1]), log["user"] >> 20

    def some(share: float, values: Any = 1) -> Any:
        return ((random.random(len(rows)) < share) * values).astype(np.int16)

    def texts(make: Any, numbers: Any) -> Any:
        """Number 0 is the empty text."""
        distinct, picks = np.unique(numbers, return_inverse=True)
        return pc.if_else(distinct == 0, "", make(distinct)).take(picks)

    def titles(pages: Any) -> Any:
        brands = pa.array(["", " - Google"]).take((fraction(pages, 11) < 5e-3).astype(int))
        return pc.binary_join_element_wise(phrase_texts(pages), brands, "")

    def recent_pages(empty_share: float) -> Any:
        drawn, picks = repeat_recent(random, len(rows), 0.64, 12)
        pages = 1 + draw_numbers(random, rows[drawn], 0.3, total // 20)
        return (pages * (random.random(len(pages)) >= empty_share))[picks]

    pages, referers = recent_pages(0.15), recent_pages(0.19)
    phones = (fraction(users, 12) < 0.06) * (1 + ranks(fraction(users, 13), 160))
    seconds = FIRST_SECOND + (fraction(users, 14) * LOG_DAYS * 86400).astype(np.int64) + rows % 900
    # Each site's rows lie together, and the first sites have most of them.
    counters = ranks(rows / total, 6000, 1) + FIRST_COUNTER
    return log | {
        "time": seconds.astype("datetime64[s]"),
        "day": (seconds // 86400).astype("datetime64[D]"),
        "counter": counters.astype(np.int32),
        "region": ranks(fraction(users, 15), 9000).astype(np.int32),
        "phone": (phones % 40).astype(np.int16),
        "model": texts(lambda numbers: vocabulary()["path"].take(numbers), phones),
        "engine": np.where(
            pc.equal(log["phrase"], ""), 0, 1 + ranks(random.random(len(rows)), 90, 1)
        ).astype(np.int16),
        "source": (ranks(random.random(len(rows)), 10) - 1).astype(np.int16),
        "title": texts(titles, pages),
        "referer": texts(url_texts, referers),
        "url_hash": (mixed(pages) - mixed(pages * 0)).view(np.int64),
        "referer_hash": (mixed(referers) - mixed(referers * 0)).view(np.int64),
        "window_width": (log["width"] - ranks(fraction(users, 16), 400)).astype(np.int16),
        "window_height": (900 - ranks(fraction(users, 17), 500)).astype(np.int16),
        "uncounted": some(0.1),
        "link": some(0.07),
        "download": some(0.01),
    }


def print_facts(folder: Path) -> None:
    files = f"'{folder}/*.parquet'"
    duckdb.execute("SET enable_progress_bar = false")
    [found] = duckdb.execute(
        f"WITH t AS NOT MATERIALIZED (FROM {files}), "
        "urls AS (SELECT count(*) AS n FROM t GROUP BY hash(url)), "
        "url_chunks AS (SELECT total_uncompressed_size AS plain, total_compressed_size AS packed "
        f"FROM parquet_metadata({files}) WHERE path_in_schema = 'url') "
        f"SELECT {', '.join(query for _, query in FACTS.values())} FROM t"
    ).fetchall()
    notes = (
        f"{name} {value:.3g} ({real}{', FAR OFF' * (abs(value / real - 1) > TOLERANCE)})"
        for (name, (real, _)), value in zip(FACTS.items(), found, strict=True)
    )
    print(f"web, with the real log's figures in brackets: {'; '.join(notes)}")
