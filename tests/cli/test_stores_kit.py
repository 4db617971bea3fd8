"""The fixtures for object stores do what other tests rely on."""

import os
import ssl
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import IncompleteRead
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest
from http_servers import OTHER_HOST


def fetch(url, method="GET", context=None, **headers):
    try:
        with urlopen(Request(url, headers=headers, method=method), context=context) as response:
            return response.status, response.read()
    except HTTPError as error:
        return error.code, error.read()


@pytest.fixture
def public(bucket):
    bucket.make_public()
    bucket.put("a", "0123456789")
    return f"{bucket.proxy.endpoint}/{bucket.name}"


def test_the_real_store_checks_signatures(real_store, bucket):
    bucket.put("a b+é", "text")
    url = bucket.presigned("a b+é")
    assert fetch(url) == (200, b"text")
    assert b"SignatureDoesNotMatch" in fetch(url.replace("Expires=3600", "Expires=3601"))[1]


def test_the_proxy_stages_faults_and_records_them(proxy, public):
    proxy.answer(503, "GetObject")
    proxy.cut("GetObject", skip=1, at=4)
    assert fetch(f"{public}/a")[0] == 503
    with pytest.raises(IncompleteRead):
        fetch(f"{public}/a")
    assert fetch(f"{public}/a", Range="bytes=-3") == (206, b"789")
    assert [(each.status, each.sent) for each in proxy.seen()[1:]] == [(200, 4), (206, 3)]
    proxy.delay = 0.3
    list(ThreadPoolExecutor(3).map(fetch, [f"{public}/a"] * 3))
    assert proxy.most_in_flight() == 3


def test_the_proxy_shortens_pages_and_judges_conditions(bucket, public):
    bucket.put("b", "")
    bucket.shorten_pages(1)
    assert fetch(f"{public}?list-type=2")[1].count(b"<Key>") == 1
    assert fetch(f"{public}/a", "DELETE", **{"If-Match": '"0"'})[0] == 412
    assert fetch(f"{public}/gone", "PUT", **{"If-Match": '"0"'})[0] == 404


def test_files_are_served_over_tls_and_through_redirects(web, certificate, tmp_path):
    (tmp_path / "a").write_text("0123456789")
    first = web(tls=certificate.context)
    first.redirect(web(host=OTHER_HOST, ranges=False))
    trust = ssl.create_default_context(cafile=certificate.path)
    assert fetch(first.url("a"), context=trust, Range="bytes=2-3") == (200, b"0123456789")
    assert fetch(web().url("a"), Range="bytes=2-3") == (206, b"23")


def test_the_server_dies_with_a_run_that_is_killed(store, tmp_path):
    (tmp_path / "test_killed.py").write_text(
        "import os\ndef test(store): print(store.port, flush=True); os.kill(os.getpid(), 9)"
    )
    (temporary := tmp_path / "temporary").mkdir()
    server = f"--s3={'minio' if store.is_real else 'moto'}"
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-qs", "-p", "stores", server],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "TMPDIR": str(temporary)},
        stdout=subprocess.PIPE,
    )
    assert (run.returncode, int(run.stdout) != store.port) == (-9, True)
    deadline = time.monotonic() + 30
    while any(temporary.iterdir()):  # The folder goes once the server has been reaped.
        assert time.monotonic() < deadline
        time.sleep(0.02)
