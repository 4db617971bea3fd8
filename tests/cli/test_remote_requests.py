"""Requests for s3:// and http(s):// inputs: signing, settings, faults, versions and secrets."""

import base64
import gzip
import re
import time
import zlib
from pathlib import Path

import pytest
from http_servers import OTHER_HOST, Reply, error_reply
from s3_server import ACCESS_KEY, SECRET_KEY
from stores import StrictProxy

TABLE = "x\n1\n2\n3\n"
LONG_TABLE = "x\n" + "1234567\n" * 50_000
NO_KEYS = {"AWS_ACCESS_KEY_ID": None, "AWS_SECRET_ACCESS_KEY": None}


def failure(command, *args, **options):
    return command(*args, status=2, **options).stderr


def test_keys_and_prefixes_may_hold_any_character(remote, bucket):
    names = ["a b", "a+b", "a%20b", "a%2Bb", "é☃", "a&b<c>", "a?b#c", "~!*'();:@,$", 'a"b\\c']
    for name in names:
        url = bucket.put(f"{name}/{name}.csv", TABLE)
        assert remote(url).text == remote(bucket.url(name)).text == TABLE
    bucket.shorten_pages(2)
    listed = remote(bucket.url(), "--with-filename", "--count-by=filename", "--to=tsv")
    assert len(listed.lines) == 1 + len(names)


def test_a_missing_object_a_refusal_and_a_wrong_region_each_say_so(real_store, remote, bucket):
    url = bucket.put("a.csv", TABLE)
    for path, env, cause in [
        (bucket.url("b.csv"), {}, "there is no such object"),
        (bucket.url("*.csv"), {}, "a * is not expanded in a URL"),
        (bucket.url("b/"), {}, "the folder holds no data"),
        ("s3://no-such-bucket/a.csv", {}, "there is no such bucket"),
        (url, {"AWS_SECRET_ACCESS_KEY": "wrong-secret"}, "the secret key is not"),
        (url, {"AWS_ACCESS_KEY_ID": "wrong-key"}, "does not know the access key"),
        (url, {"AWS_SESSION_TOKEN": "wrong-token"}, "the session token is not valid"),
        (url, NO_KEYS, "access is refused, and no keys are set"),
        (bucket.url(), NO_KEYS, "cannot list: access is refused"),
        (url, {"AWS_REGION": "mars-1"}, ", not in mars-1; set AWS_REGION"),
        (url, {"AWS_SECRET_ACCESS_KEY": None}, "only the first is set"),
        (url, {"AWS_SECRET_ACCESS_KEY": SECRET_KEY + "\r"}, "a line break"),
        (url, {"AWS_ENDPOINT_URL": "localhost"}, "the AWS endpoint must be like"),
        ("s3://a b/c", {}, "comes a bucket's name"),
    ]:
        message = failure(remote, path, env=env)
        assert message.startswith(f"bitfilter: {path}: ") and cause in message
        assert "wrong-" not in message and SECRET_KEY not in message


def test_a_redirect_of_s3_is_not_followed(remote, bucket, proxy, web):
    other = web(host=OTHER_HOST)
    headers = {"Location": other.url("a.csv"), "X-Amz-Bucket-Region": "eu-north-1"}
    proxy.answer(error_reply(301, headers=headers))
    assert "is in the region eu-north-1" in failure(remote, bucket.put("a.csv", TABLE))
    assert not other.seen()


def test_sessions_and_anonymous_requests(real_store, remote, bucket, proxy):
    url = bucket.put("a.csv", TABLE)
    assert remote(url, env=real_store.temporary_keys()).text == TABLE
    bucket.make_public()
    proxy.reset()
    assert remote(bucket.url(), env=NO_KEYS).text == TABLE
    assert not any(each.headers["Authorization"] for each in proxy.seen())


def test_a_profile_comes_from_the_shared_files(remote, bucket, proxy, tmp_path):
    url = bucket.put("a.csv", TABLE)
    (tmp_path / ".aws").mkdir()
    (tmp_path / ".aws/credentials").write_text(
        f"[default]\naws_access_key_id=a\naws_secret_access_key=b\n\n# mine\r\n[work]\r\n"
        f"aws_access_key_id = {ACCESS_KEY}\r\nAWS_SECRET_ACCESS_KEY = {SECRET_KEY} ; new\r\n"
    )
    (tmp_path / ".aws/config").write_text(
        f"[profile work]\nservices = own\nregion = {bucket.env['AWS_REGION']}\n"
        f"s3 =\n  region = nested\n[services own]\ns3 =\n  endpoint_url = {proxy.endpoint}\n"
        "[profile role]\nrole_arn = arn\nsource_profile = work\n[profile sso]\nsso_session = a\n"
    )
    files = dict.fromkeys(["AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE"])
    env = {**NO_KEYS, **files, "AWS_REGION": None, "HOME": str(tmp_path), "AWS_PROFILE": "work"}
    assert remote(url, env=env).text == TABLE
    assert f"Credential={ACCESS_KEY}/" in proxy.seen()[-1].headers["Authorization"]
    for profile, cause in [
        ("role", "role_arn"),
        ("sso", "export-credentials"),
        ("x", "no profile"),
    ]:
        assert cause in failure(remote, url, env={**env, "AWS_PROFILE": profile})
    remote(url, env={**env, "AWS_ACCESS_KEY_ID": "own", "AWS_SECRET_ACCESS_KEY": "s"}, status=None)
    assert "Credential=own/" in proxy.seen()[-1].headers["Authorization"]


def test_what_may_pass_is_tried_again(remote, bucket, proxy):
    bucket.put("t/a.csv", LONG_TABLE)
    rules = [
        proxy.answer(503, "ListObjects"),
        proxy.cut("ListObjects", skip=1, at=100),
        proxy.answer(500, "GetObject"),
        proxy.answer(error_reply(400, "RequestTimeout"), "GetObject", skip=1),
        proxy.cut("GetObject", skip=3, at=1000),
        proxy.stall("GetObject", skip=4, at=10),
    ]
    result = remote(bucket.url("t/"), "--stats", env={"BITFILTER_STALL_SECONDS": "0.5"})
    assert result.text == LONG_TABLE
    assert all(rule.hits for rule in rules)
    assert f"in {len(proxy.seen())} requests, 6 of them retries" in result.stderr


def test_retries_have_a_limit_and_pauses(remote, bucket, proxy):
    url = bucket.put("a.csv", TABLE)
    proxy.answer(503, times=None)
    assert "(HTTP 503 SlowDown: Staged; 3 attempts)" in failure(
        remote, url, env={"AWS_MAX_ATTEMPTS": "3"}
    )
    first, second, third = (each.started for each in proxy.seen())
    assert second - first >= 0.05 and third - second >= 0.1
    proxy.reset()
    proxy.stall(times=None)
    env = {"AWS_MAX_ATTEMPTS": "2", "BITFILTER_STALL_SECONDS": "0.1"}
    assert "stalled for 0.1 seconds (2 attempts)" in failure(remote, url, env=env)
    proxy.reset()
    proxy.answer(403, "GetObject", times=None)
    assert "access is refused" in failure(remote, url)
    assert len(proxy.seen("GetObject")) == 1


def test_an_endpoint_that_is_down_says_so(bitfilter):
    assert "cannot connect" in failure(bitfilter, "s3://bucket/a.csv")


@pytest.mark.parametrize("path", ["t/", "t/a.csv"])
@pytest.mark.parametrize("change", ["changed", "was removed"])
def test_an_object_that_changes_is_an_error(remote, bucket, proxy, path, change):
    bucket.put("t/a.csv", LONG_TABLE)

    def interfere(*_):
        if change == "changed":
            bucket.put("t/a.csv", LONG_TABLE.replace("1", "2"))
        else:
            bucket.delete("t/a.csv")

    proxy.after(interfere)
    assert f"a.csv: it {change} while the job ran" in failure(remote, bucket.url(path), "--count")


@pytest.mark.parametrize("etags", [True, False])
def test_a_file_that_changes_on_a_web_server_is_an_error(bitfilter, web, tmp_path, etags):
    (tmp_path / "a.csv").write_text(LONG_TABLE)
    server = web(etags=etags)
    newer = LONG_TABLE.replace("1", "2") if etags else LONG_TABLE + "1\n"
    server.after(lambda *_: (tmp_path / "a.csv").write_text(newer))
    assert "it changed while the job ran" in failure(bitfilter, server.url("a.csv"), "--count")


def test_a_web_server_may_answer_in_any_lawful_way(bitfilter, web, tmp_path):
    (tmp_path / "a.csv").write_text(LONG_TABLE)
    bitfilter("a.csv", "--row-number", "-o", "a.parquet", "--compress=none")
    plain, unsized, fickle, frontal = web(ranges=False), web(ranges=False), web(), web()
    plain.cut(at=1000)
    unsized.after(lambda _, reply: reply.headers.update({"Content-Length": None}), times=None)
    fickle.after(lambda *_: setattr(fickle, "ranges", False))
    frontal.answer(Reply(400), where=lambda each: "=-" in each.headers["Range"], times=None)
    for server in plain, unsized, fickle, frontal:
        for name in "a.parquet", "a.csv":
            assert bitfilter(server.url(name), "--to=csv").text == bitfilter(name, "--to=csv").text
    assert len(unsized.seen()) == 2
    assert "there is no such object (HTTP 404)" in failure(bitfilter, plain.url("b.csv"))


def test_a_web_page_or_a_promise_is_not_data(bitfilter, web):
    server, html = web(), {"Content-Type": "text/html; charset=utf-8"}
    server.answer(Reply(200, html, b"\n<!DOCTYPE html>\n<p>Sign in\n"), path="page", times=None)
    server.answer(Reply(200, html, TABLE.encode()), path="a b.php")
    server.answer(Reply(202, body=b"pending"), path="later")
    for name in "page.csv", "page.parquet":
        assert "it is a web page" in failure(bitfilter, server.url(name), "--count")
    assert "without the data (HTTP 202)" in failure(bitfilter, server.url("later"), "--count")
    assert bitfilter(server.url("a b.php")).text == TABLE


def test_a_server_that_sends_other_bytes_is_an_error(bitfilter, web, tmp_path):
    (tmp_path / "a.csv").write_text(LONG_TABLE)
    server = web()
    server.after(lambda _, reply: setattr(reply, "body", reply.body[:-1]), skip=1)
    assert "sent other bytes" in failure(bitfilter, server.url("a.csv"))
    server.reset()
    server.after(lambda _, reply: setattr(reply, "body", LONG_TABLE.encode()), skip=1, times=None)
    assert "sent other bytes" in failure(bitfilter, server.url("a.csv"), "--count")


@pytest.mark.parametrize("headers", [{}, {"Content-Range": None}], ids=["named", "unnamed"])
def test_a_range_that_is_called_the_whole_is_not_taken_for_it(bitfilter, web, tmp_path, headers):
    (tmp_path / "a.csv").write_text(LONG_TABLE)

    def relabel(_, reply):
        reply.status = 200
        reply.headers.update(headers)

    server = web()
    server.after(relabel, times=None)
    assert bitfilter(server.url("a.csv")).text == LONG_TABLE


def test_a_file_without_a_version_is_read_from_one_answer(bitfilter, web, tmp_path):
    tables = [LONG_TABLE.replace("1", digit) for digit in "123456789"]
    (tmp_path / "a.csv").write_text(tables[0])
    server = web(etags=False)

    def replace(_, reply):
        reply.headers["Last-Modified"] = None
        (tmp_path / "a.csv").write_text(tables[len(server.seen())])

    server.after(replace, times=None)
    assert len(bitfilter(server.url("a.csv"), "--count-by=x").lines) == 2


def test_an_encoding_is_expanded_or_named(bitfilter, web):
    server = web()
    server.answer(Reply(200, {"Content-Encoding": "gzip"}, gzip.compress(TABLE.encode())))
    assert bitfilter(server.url("a.csv")).text == TABLE
    server.answer(Reply(200, {"Content-Encoding": "deflate"}, zlib.compress(TABLE.encode())))
    assert "Content-Encoding: deflate" in failure(bitfilter, server.url("a.csv"))


@pytest.mark.parametrize("folder", ["t/./", "t/../"])
def test_a_folder_of_dots_is_not_taken_for_a_hidden_one(remote, bucket, proxy, folder):
    def listing(request):
        item = f"<Contents><Key>{folder}a.csv</Key><Size>4</Size></Contents>"
        if "delimiter" in request.query:
            item = f"<CommonPrefixes><Prefix>{folder}</Prefix></CommonPrefixes>"
        return Reply(200, body=f"<ListBucketResult>{item}</ListBucketResult>".encode())

    proxy.before(listing, "ListObjects", times=None)
    assert f"{folder}a.csv has . or .. as a folder" in failure(remote, bucket.url("t/"))


def test_what_a_store_lists_twice_is_read_once(remote, bucket, proxy):
    for key in "t/a.csv", "t/b/c.csv":
        bucket.put(key, TABLE)

    def repeat(_, reply):
        reply.body = re.sub(rb"<(Contents|CommonPrefixes)>.*?</\1>", rb"\g<0>\g<0>", reply.body)

    proxy.after(repeat, "ListObjects", times=None)
    assert remote(bucket.url("t/"), "--count").lines == ["6"]


def test_certificates_are_verified(remote, bucket, store, started, web, certificate, tmp_path):
    (tmp_path / "a.csv").write_text(TABLE)
    trusting = {"SSL_CERT_FILE": certificate.path}
    url = web(tls=certificate.context).url("a.csv")
    assert "certificate is not trusted" in failure(remote, url)
    assert remote(url, env=trusting).text == TABLE
    # The name is OpenSSL's hash of the certificate's subject.
    (tmp_path / "trusted").mkdir()
    (tmp_path / "trusted/219c5386.0").symlink_to(certificate.path)
    in_folder = {"SSL_CERT_FILE": None, "SSL_CERT_DIR": str(tmp_path / "trusted")}
    assert remote(url, env=in_folder).text == TABLE
    misnamed = web(tls=certificate.context, host=OTHER_HOST).url("a.csv")
    assert "certificate is not trusted" in failure(remote, misnamed, env=trusting)
    endpoint = started(StrictProxy(store, tls=certificate.context)).endpoint
    env = {"AWS_CA_BUNDLE": certificate.path, "AWS_ENDPOINT_URL": endpoint}
    assert remote(bucket.put("a.csv", TABLE), env=env).text == TABLE


def test_a_proxy_is_used_if_it_is_named(bitfilter, web):
    through, target = web(), web(host=OTHER_HOST)
    through.answer(Reply(200, body=TABLE.encode()))
    env = {"http_proxy": through.endpoint, "no_proxy": None, "NO_PROXY": None}
    assert bitfilter(target.url("a.csv"), env=env).text == TABLE
    assert [each.target for each in through.seen()] == [target.url("a.csv")]


def test_a_password_stays_with_its_host(remote, web, certificate, tmp_path):
    (tmp_path / "a.csv").write_text(TABLE)
    first, second = web(), web(host=OTHER_HOST)
    first.answer(Reply(302, {"Location": first.url("a.csv")}), path="old")
    first.before(lambda _: Reply(307, {"Location": second.url("a.csv")}), path="a.csv")
    assert remote(first.url("old").replace("//", "//me:secret@")).text == TABLE
    basic = "Basic " + base64.b64encode(b"me:secret").decode()
    assert [each.headers["Authorization"] for each in first.seen()] == [basic, basic]
    assert [each.headers["Authorization"] for each in second.seen()] == [None]

    second.reset()
    safe = web(tls=certificate.context)
    safe.redirect(second)
    env = {"SSL_CERT_FILE": certificate.path}
    assert "from https to http" in failure(remote, safe.url("a.csv"), env=env)
    assert not second.seen()
    first.answer(Reply(302, {"Location": (tmp_path / "a.csv").as_uri()}))
    assert "neither http nor https" in failure(remote, first.url("a.csv"))
    first.redirect(first)
    assert "more than 10 times" in failure(remote, first.url("a.csv"))


def test_the_secrets_of_a_url_are_shown_nowhere(bitfilter, web, tmp_path):
    (tmp_path / "a.csv").write_text(TABLE)
    server = web()
    query = "?at=10:00&to=a=b/c&sig=secret"
    url = server.url("a.csv").replace("//", "//me:secret@") + query
    result = bitfilter(url, "--with-filename", f"--in=x={url}:x", "--explain", "--stats")
    assert result.lines[:2] == ["x,filename", f"1,{server.url('a.csv')}"]
    assert all(each.target.endswith(query) for each in server.seen())
    messages = [
        result.stderr,
        failure(bitfilter, url.replace("a.csv", "b.csv") + "secret" * 500),
        failure(bitfilter, "a.csv", f"--in=x={url}:y"),
        failure(bitfilter, "a.csv", "--in", url),
        failure(bitfilter, "a.csv", "--mask", url),
        failure(bitfilter, "a.csv", "-o", url),
        failure(bitfilter, "--serve", url),
        failure(bitfilter, "a.csv", "--rules", url),
        failure(bitfilter, "s3://me:secret@bucket/a.csv"),
        failure(bitfilter, "s3://me:1/secret@bucket/a.csv"),
        failure(bitfilter, "s3a://me:secret@bucket/a.csv"),
        failure(bitfilter, "a.csv", "--in=x=az://box/a.csv?sig=secret"),
        *(failure(bitfilter, url.replace(":secret", f":secret{end}secret")) for end in "/?#"),
        failure(bitfilter, "a.csv", "--in", url.replace(":secret", ":secret/secret")),
    ]
    assert not any("secret" in message for message in messages)
    assert "no such object" in messages[1]

    server.reset()
    server.stall()
    with bitfilter.start(url, f"--in=x={url}") as process:
        while not server.seen():
            time.sleep(0.01)
        arguments = Path(f"/proc/{process.pid}/cmdline").read_bytes()
        process.terminate()
    assert b"a.csv" in arguments and b"secret" not in arguments


def test_urls_that_differ_only_in_their_queries_are_two_inputs(bitfilter, web):
    server = web()
    server.before(lambda each: Reply(200, body=f"x\n{each.query['n']}\n".encode()), times=None)
    urls = [server.url(f"export?n={n}") for n in (1, 2, 1)]
    assert bitfilter(*urls).lines == ["x", "1", "2", "1"]


def test_a_signed_url_of_s3_is_read(bitfilter, bucket):
    bucket.put("a b.csv", LONG_TABLE)
    assert bitfilter(bucket.presigned("a b.csv")).text == LONG_TABLE


@pytest.mark.unserved
def test_libcurl_is_loaded_only_for_a_url(bitfilter, web, tmp_path):
    (tmp_path / "a.csv").write_text(TABLE)
    url = web().url("a.csv")
    assert "libcurl" not in bitfilter("a.csv", env={"LD_DEBUG": "files"}).stderr
    for name in "libcurl.so.4", "libcurl-gnutls.so.4":
        (tmp_path / name).write_text("not a library")
    message = failure(bitfilter, url, env={"LD_LIBRARY_PATH": str(tmp_path)})
    assert "install the package libcurl4" in message
