"""Whichever allocation or thread fails, a job on objects gives its answer or one error."""

import random
from dataclasses import replace

import pytest
from fault_jobs import FILES

pytestmark = pytest.mark.unserved

SAMPLE = 5


@pytest.mark.parametrize("kind", ["heap", "malloc", "arena", "thread"])
def test_a_failed_call_is_harmless_or_an_error(remote, bucket, pytestconfig, kind):
    for key, name in ("k=1/a", "in"), ("k=2/a", "codecs"), ("k=3/a", "in"):
        bucket.put(f"t/{key}.parquet", FILES[f"{name}.parquet"])
    keys = bucket.put("keys.csv", FILES["keys.csv"])
    job = [bucket.url("t/"), "-p", "k < 3 AND x = 7", f"--in=id={keys}", "-s", "id,text", "-j1"]
    command = replace(remote, program=remote.program.with_name("bitfilter-faults"))
    sound = command(*job, env={"FAULT": f"{kind} 0 once"})
    calls = range(1, sound.stderr.count("fault: ") + 1)
    if not pytestconfig.getoption("--all-faults"):
        calls = random.Random(kind).sample(calls, min(SAMPLE, len(calls)))
    assert calls and len(sound.lines) > 9
    for call in calls:
        result = command(*job, env={"FAULT": f"{kind} {call} once"}, status=None)
        if result.status:
            assert result.status == 2, (call, result.stderr)
            assert "out of memory" in result.stderr or "too few threads" in result.stderr, (
                call,
                result.stderr,
            )
        else:
            assert result.text == sound.text, call
