"""Fixtures for object stores: a bucket behind a proxy, and servers of files. A pytest plugin."""

import fcntl
import json
import os
import shutil
import tempfile
import uuid
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote, urlencode

import pytest
import s3_server
from http_servers import OTHER_HOST, FileServer, Proxy, Request, error_reply, make_certificate
from s3_server import ACCESS_KEY, HOST, REGION, SECRET_KEY

RUN_FOLDER = "BITFILTER_TEST_RUN"


def pytest_addoption(parser):
    parser.addoption(
        "--s3",
        choices=["minio", "moto"],
        default=os.environ.get("BITFILTER_TEST_S3"),
        help="fail without this S3 server. By default, the first that is installed is used.",
    )


def pytest_configure(config):
    # xdist's workers inherit the environment.
    if hasattr(config, "workerinput"):
        return
    folder = Path(tempfile.mkdtemp(prefix="bitfilter-s3-"))
    lock = os.open(folder, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    os.environ[RUN_FOLDER] = str(folder)
    # A stray URL, as in an example of the manual, must not leave this machine.
    closed = s3_server.reserve_port()
    nowhere = f"http://{HOST}:{closed.getsockname()[1]}"
    s3_server.isolate_environment(nowhere)
    os.environ.update(all_proxy=nowhere, no_proxy=f"{HOST},{OTHER_HOST},localhost")
    config.add_cleanup(closed.close)
    config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))
    config.add_cleanup(lambda: os.close(lock))


@dataclass
class Store:
    """The run's S3 server, reached directly."""

    is_real: bool  # it checks signatures and permissions
    port: int

    def __post_init__(self):
        self.endpoint = f"http://{HOST}:{self.port}"
        self.client = self.connect("s3")

    def connect(self, service):
        from botocore.config import Config
        from botocore.session import Session

        config = Config(
            signature_version="s3v4" if service == "s3" else "v4",
            s3={"addressing_style": "path"},
            request_checksum_calculation="when_required",
        )
        keys = {"aws_access_key_id": ACCESS_KEY, "aws_secret_access_key": SECRET_KEY}
        return Session().create_client(
            service, REGION, endpoint_url=self.endpoint, config=config, **keys
        )

    def temporary_keys(self):
        """The variables of a session, with its token."""
        role = {"RoleArn": "arn:aws:iam::123456789012:role/test", "RoleSessionName": "test"}
        keys = self.connect("sts").assume_role(**role)["Credentials"]
        return {
            "AWS_ACCESS_KEY_ID": keys["AccessKeyId"],
            "AWS_SECRET_ACCESS_KEY": keys["SecretAccessKey"],
            "AWS_SESSION_TOKEN": keys["SessionToken"],
        }

    def signed(self, method, path, query):
        from botocore.auth import S3SigV4Auth
        from botocore.awsrequest import AWSRequest
        from botocore.credentials import Credentials

        target = f"{quote(path)}?{urlencode(query, quote_via=quote)}".removesuffix("?")
        fresh = AWSRequest(method, self.endpoint + target, {"Host": f"{HOST}:{self.port}"})
        S3SigV4Auth(Credentials(ACCESS_KEY, SECRET_KEY), "s3", REGION).add_auth(fresh)
        return Request(method, target, fresh.headers, b"")


class StrictProxy(Proxy):
    """Judges `If-Match` on a write as S3 does. Each of the servers ignores it in some cases."""

    def __init__(self, store, **options):
        super().__init__(store.port, **options)
        self.store = store

    def reply_to(self, request):
        if request.method not in ("GET", "HEAD") and (wanted := request.headers["If-Match"]):
            now = super().reply_to(self.store.signed("HEAD", request.path, {}))
            if now.status == 404:
                return error_reply(404)
            if wanted.strip('"') not in ("*", now.headers["Etag"].strip('"')):
                return error_reply(412)
        reply = super().reply_to(request)
        # moto fails on the ACL of an object that was uploaded in parts without one.
        if request.operation == "GetObjectAcl" and reply.status == 500:
            return error_reply(501, "NotImplemented")
        return reply


class Bucket:
    """A test's own. Its methods go straight to the server, and commands go through `proxy`."""

    def __init__(self, store, proxy):
        self.store, self.client, self.proxy = store, store.client, proxy
        self.name = f"test-{uuid.uuid4().hex[:12]}"
        self.client.create_bucket(Bucket=self.name)
        self.env = s3_server.settings(proxy.endpoint)
        # For deltalake and Polars.
        self.storage_options = {**s3_server.settings(store.endpoint), "AWS_ALLOW_HTTP": "true"}

    def url(self, key=""):
        return f"s3://{self.name}/{key}"

    def reached_by(self, command):
        return replace(command, inherited={**command.inherited, **self.env})

    def put(self, key, content):
        """Stores text, bytes or a file, and returns the URL."""
        body = content.read_bytes() if isinstance(content, Path) else content
        self.client.put_object(Bucket=self.name, Key=key, Body=body)
        return self.url(key)

    def put_folder(self, prefix, folder):
        for path in folder.rglob("*"):
            if path.is_file():
                self.put(f"{prefix}{path.relative_to(folder)}", path)
        return self.url(prefix)

    def get(self, key):
        return self.client.get_object(Bucket=self.name, Key=key)["Body"].read()

    def get_folder(self, prefix, folder):
        for key in self.keys(prefix):
            path = folder / key.removeprefix(prefix)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(self.get(key))
        return folder

    def delete(self, key):
        self.client.delete_object(Bucket=self.name, Key=key)

    def etags(self, prefix=""):
        pages = self.client.get_paginator("list_objects_v2").paginate(
            Bucket=self.name, Prefix=prefix
        )
        return {each["Key"]: each["ETag"] for page in pages for each in page.get("Contents", [])}

    def keys(self, prefix=""):
        return sorted(self.etags(prefix))

    def uploads(self):
        """The keys of the multipart uploads that are neither complete nor aborted."""
        listing = self.client.list_multipart_uploads(Bucket=self.name)
        return sorted(upload["Key"] for upload in listing.get("Uploads", []) if self.has(upload))

    def has(self, upload):
        """MinIO also lists the uploads of its other buckets."""
        try:
            self.client.list_parts(Bucket=self.name, Key=upload["Key"], UploadId=upload["UploadId"])
        except self.client.exceptions.NoSuchUpload:
            return False
        return True

    def presigned(self, key):
        """An http:// URL with a signed query. It does not pass the proxy."""
        return self.client.generate_presigned_url("get_object", {"Bucket": self.name, "Key": key})

    def make_public(self):
        """Lets anyone list and read."""
        statement = {
            "Effect": "Allow",
            "Principal": "*",
            "Action": ["s3:GetObject", "s3:ListBucket"],
            "Resource": [f"arn:aws:s3:::{self.name}", f"arn:aws:s3:::{self.name}/*"],
        }
        policy = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
        self.client.put_bucket_policy(Bucket=self.name, Policy=policy)

    def keep_versions(self):
        self.client.put_bucket_versioning(
            Bucket=self.name, VersioningConfiguration={"Status": "Enabled"}
        )

    def shorten_pages(self, keys):
        """Listings get pages of so many keys. The server still judges the request as it came."""

        def shorten(request, reply):
            if reply.status == 200:
                most = min(keys, int(request.query.get("max-keys", keys)))
                shorter = self.store.signed(
                    "GET", request.path, {**request.query, "max-keys": most}
                )
                reply.body = self.proxy.reply_to(shorter).body

        return self.proxy.after(shorten, "ListObjects", times=None)

    def filesystem(self):
        """For pyarrow, whose paths are `NAME/KEY`."""
        from pyarrow.fs import S3FileSystem

        keys = {"access_key": ACCESS_KEY, "secret_key": SECRET_KEY}
        return S3FileSystem(region=REGION, endpoint_override=self.store.endpoint, **keys)


@pytest.fixture(scope="session")
def store(pytestconfig):
    wanted = pytestconfig.getoption("--s3")
    minio = None if wanted == "moto" else s3_server.minio_program()
    if wanted == "minio" and not minio:
        pytest.fail("there is no minio: see `make setup-minio`")
    if not wanted:
        pytest.importorskip("botocore")
        if not minio and not s3_server.has_moto():
            pytest.skip("there is neither minio nor moto")
    return Store(bool(minio), s3_server.shared_port(minio, Path(os.environ[RUN_FOLDER])))


@pytest.fixture
def real_store(store):
    """Skips a test that needs what only MinIO does."""
    if not store.is_real:
        pytest.skip("moto checks no signatures or permissions: see `make setup-minio`")
    return store


@pytest.fixture
def started():
    """Runs a server of http_servers.py until the test ends."""
    with ExitStack() as stack:
        yield lambda server: stack.enter_context(server.running())


@pytest.fixture
def proxy(store, started):
    return started(StrictProxy(store))


@pytest.fixture
def bucket(store, proxy):
    return Bucket(store, proxy)


@pytest.fixture
def remote(bitfilter, bucket):
    """The command on the CPU, with the keys to the bucket."""
    return bucket.reached_by(bitfilter)


@pytest.fixture
def web(started, tmp_path):
    """Starts a `FileServer` of tmp_path, with that class's options."""
    return lambda **options: started(FileServer(tmp_path, **options))


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("tls"))
