"""A web service's log as JSON Lines, of about 400 bytes a line.

Lines have nested objects and an array. Some have keys that others lack, escapes, or text that is
not ASCII.
"""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

FIRST_MILLISECOND = 1_710_000_000_000
SERVICES = ("gateway", "checkout", "search", "accounts", "media-resizer", "billing")
METHODS = ("GET",) * 7 + ("POST", "POST", "PUT", "DELETE")
STATUSES = (200,) * 30 + (201, 204, 301, 304, 304, 400, 401, 404, 404, 429, 500, 503)
PATHS = ("/api/v2/orders/", "/search?q=", "/img/", "/api/v2/users/me/preferences/", "/p/")
AGENTS = (
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 Chrome/122.0 Safari/537.36",
    "Mozilla/5.0 (iPhone; CPU iPhone OS 17_3 like Mac OS X) Mobile/15E148",
    "curl/8.5.0",
    "okhttp/4.12.0",
)
CITIES = ("Oslo", "New York", "London", "Lagos", "Mumbai", "São Paulo", "Sydney", "東京")
MESSAGES = ("request completed", "request completed", "cache hit", "served after a retry")
FAULTS = (r"upstream \"db-2\" timed out", r"pool exhausted\n\tat acquire (pool.go:118)")
TAGS = ("", '"beta"', '"eu","cached"', '"mobile","beta","eu"')


def draw_lines(first: int, end: int) -> bytes:
    random, count = np.random.default_rng(first), end - first

    def below(limit: int) -> Any:
        return random.integers(0, limit, count)

    def one_of(values: tuple[Any, ...]) -> Any:
        return pa.array(values).take(below(len(values)))

    def joined(*pieces: Any) -> Any:
        texts = [each if isinstance(each, str) else pc.cast(each, pa.string()) for each in pieces]
        return pc.binary_join_element_wise(*texts, "")

    times = pa.array(FIRST_MILLISECOND + 3 * np.arange(first, end) + below(3), pa.timestamp("ms"))
    status = one_of(STATUSES)
    failed = pc.greater_equal(status, 500)
    level = pc.if_else(failed, "error", pc.if_else(pc.greater_equal(status, 400), "warn", "info"))
    user = joined(',"user":{"id":', below(10**7), ',"plan":"', one_of(("free", "team")), '"}')
    fault = joined(',"error":{"text":"', one_of(FAULTS), '","retry":true}')
    lines = joined(
        *('{"at":"', pc.replace_substring(pc.cast(times, pa.string()), " ", "T"), 'Z"'),
        *(',"level":"', level, '","service":"', one_of(SERVICES), '"'),
        *(',"trace":"t', below(2**62), '","msg":"', one_of(MESSAGES), '"'),
        *(',"req":{"method":"', one_of(METHODS), '","path":"', one_of(PATHS), below(10**6), '"'),
        *(',"status":', status, ',"bytes":', random.lognormal(8, 2, count).astype(np.int64)),
        *(',"ms":', random.lognormal(4, 1, count).round(2), "}"),
        *(',"client":{"ip":"10.', below(256), ".", below(256), ".", below(256), '"'),
        *(',"agent":"', one_of(AGENTS), '","geo":{"city":"', one_of(CITIES), '"}}'),
        pc.if_else(below(10) < 7, user, ""),
        pc.if_else(failed, fault, ""),
        *(',"tags":[', one_of(TAGS), "]}\n"),
    )
    return "".join(lines.to_pylist()).encode()
