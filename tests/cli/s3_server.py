"""An S3 server on loopback: MinIO, which checks signatures, or else moto, which does not.

The benchmark uses it too, so it is typed and needs only the standard library.
"""

import ctypes
import fcntl
import importlib.util
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path

HOST = "127.0.0.1"
ACCESS_KEY = "TESTACCESSKEY"
SECRET_KEY = "test/Secret+Key0123456789"
REGION = "us-east-1"
START_SECONDS = 60
PR_SET_PDEATHSIG = 1

MINIO_SETTINGS = {
    "MINIO_ROOT_USER": ACCESS_KEY,
    "MINIO_ROOT_PASSWORD": SECRET_KEY,
    "MINIO_SITE_REGION": REGION,
    # It is to open no second port, and to call nobody.
    "MINIO_BROWSER": "off",
    "MINIO_UPDATE": "off",
    "MINIO_CALLHOME_ENABLE": "off",
    # Less work and memory, for data that nobody keeps.
    "MINIO_CI_CD": "on",
    "MINIO_API_ODIRECT": "off",
    "MINIO_API_REQUESTS_MAX": "10000",
    "MINIO_SCANNER_SPEED": "slowest",
}


def minio_program() -> Path | None:
    """Where `make setup-minio` puts it, or on PATH."""
    found = shutil.which("minio", path=f"{sys.prefix}/minio/bin") or shutil.which("minio")
    return Path(found).resolve() if found else None


def has_moto() -> bool:
    return all(importlib.util.find_spec(name) for name in ("moto", "flask", "flask_cors"))


def isolate_environment(endpoint: str) -> None:
    """Keeps this process and its children from the user's credentials, proxies and buckets."""
    for name in list(os.environ):
        if name.startswith("AWS_") or name.lower().endswith("_proxy"):
            del os.environ[name]
    os.environ.update(
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
        AWS_EC2_METADATA_DISABLED="true",
        AWS_ENDPOINT_URL=endpoint,
    )


def settings(endpoint: str) -> dict[str, str]:
    """The variables that lead a client there. deltalake and Polars take them as options."""
    return {
        "AWS_ACCESS_KEY_ID": ACCESS_KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
        "AWS_REGION": REGION,
        "AWS_ENDPOINT_URL": endpoint,
    }


def reserve_port() -> socket.socket:
    """Its port refuses connections, and is given to nobody else, but a server may still bind it."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind((HOST, 0))
    return holder


def die_with_parent() -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


def answers(port: int, path: str) -> bool:
    connection = HTTPConnection(HOST, port, timeout=START_SECONDS)
    try:
        connection.request("GET", path)
        return connection.getresponse().status == 200
    except OSError:
        return False
    finally:
        connection.close()


@contextmanager
def running(minio: Path | None, folder: Path) -> Iterator[int]:
    """Gives the port of that MinIO, or else of moto. Its data and its log go in the folder."""
    with reserve_port() as holder, open(folder / "log", "w") as log:
        port = holder.getsockname()[1]
        if minio:
            words = [str(minio), "server", "--quiet", f"--address={HOST}:{port}", f"{folder}/data"]
            variables, health = MINIO_SETTINGS, "/minio/health/cluster"
        else:
            words = [sys.executable, "-m", "moto.server", "-H", HOST, "-p", str(port)]
            variables, health = {"AWS_EC2_METADATA_DISABLED": "true"}, "/"
        with subprocess.Popen(
            words,
            env={"HOME": str(folder), "TMPDIR": str(folder), "PATH": os.defpath, **variables},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            preexec_fn=die_with_parent,
        ) as process:
            try:
                deadline = time.monotonic() + START_SECONDS
                while not answers(port, health):
                    if process.poll() is not None or time.monotonic() > deadline:
                        raise RuntimeError(f"no S3 server started: {(folder / 'log').read_text()}")
                    time.sleep(0.02)
                yield port
            finally:
                process.kill()


# One server for several processes. The owner of a run locks a folder for as long as it lives. The
# first process to need the server starts this file as a keeper, which waits for that lock, and so
# stops the server however the run ends.


def shared_port(minio: Path | None, folder: Path) -> int:
    """The port of the one server of the run that has locked this folder."""
    with open(folder / "port", "a+") as record:
        fcntl.flock(record, fcntl.LOCK_EX)
        record.seek(0)
        if not (port := record.read()):
            words = [sys.executable, __file__, str(folder), *([str(minio)] if minio else [])]
            keeper = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True)
            if not (port := keeper.stdout):
                raise RuntimeError(keeper.stderr)
            record.write(port)
        return int(port)


def keep(folder: Path, minio: Path | None) -> None:
    if os.fork():
        return
    os.setsid()
    owner = os.open(folder, os.O_RDONLY)
    with running(minio, folder) as port:
        print(port, flush=True)
        os.close(sys.stdout.fileno())
        os.close(sys.stderr.fileno())
        fcntl.flock(owner, fcntl.LOCK_EX)
    with suppress(OSError):
        shutil.rmtree(folder)


if __name__ == "__main__":
    keep(Path(sys.argv[1]), Path(sys.argv[2]) if sys.argv[2:] else None)
