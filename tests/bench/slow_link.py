"""A relay before an S3 server on loopback, which delays each request and records it.

A real store takes none of its clients' cores, so this one should take little. Bodies never enter
Python, a process for each core shares the connections, and most reads are answered from a mirror.
"""

import json
import multiprocessing
import os
import re
import socket
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import quote, unquote

from s3_server import HOST, die_with_parent

FORKING = multiprocessing.get_context("fork")
LAST_RECORD_SECONDS = 0.1  # a client may have its reply before the record is written


@dataclass
class Exchange:
    head: str  # of the request
    started: float
    ended: float = 0  # when the reply began
    body_bytes: int = 0  # of the reply, as far as the client took it

    @property
    def reads_object(self) -> bool:
        return bool(re.match(r"GET /[^/? ]+/[^? ]", self.head))


def in_series(exchanges: list[Exchange]) -> int:
    """The most requests of which each began after the one before it had ended."""
    count, now = 0, 0.0
    for exchange in sorted(exchanges, key=lambda each: each.ended):
        if exchange.started >= now:
            count, now = count + 1, exchange.ended
    return count


def header(head: str, name: str) -> str:
    found = re.search(rf"\n{name}: *([^\r]*)", head, re.IGNORECASE)
    return found[1] if found else ""


def read_through(source: socket.socket, end: bytes) -> str:
    """Takes no byte beyond `end`, as a buffered reader would."""
    text = b""
    while not text.endswith(end):
        if not (ahead := source.recv(4096, socket.MSG_PEEK)):
            raise ConnectionAbortedError
        before, found, _ = (text + ahead).partition(end)
        text += source.recv(len(before + found) - len(text))
    return text.decode("latin-1")


def read_head(source: socket.socket) -> str:
    return read_through(source, b"\r\n\r\n")


def send(sink: socket.socket, text: str) -> str:
    sink.sendall(text.encode("latin-1"))
    return text


def connect(port: int) -> socket.socket:
    connection = socket.create_connection((HOST, port))
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


@dataclass(frozen=True)
class Link:
    port: int
    store_port: int
    delay: float
    folder: Path  # for the log and the mirror's notes
    originals: Path  # a folder for each bucket, with the files that were uploaded

    @property
    def endpoint(self) -> str:
        return f"http://{HOST}:{self.port}"

    def take_records(self) -> list[Exchange]:
        """Those since the last call."""
        time.sleep(LAST_RECORD_SECONDS)
        lines = (self.folder / "log").read_text().splitlines()
        os.truncate(self.folder / "log", 0)
        return [Exchange(**json.loads(line)) for line in lines]


class Mirror:
    """Answers reads of an object from its original, in a fraction of the CPU time of MinIO.

    The first read goes to the store, and leaves a note of the object's ETag and date. A write
    empties the note for good.
    """

    def __init__(self, link: Link, request: str) -> None:
        self.request = request
        self.method, self.target, _ = request.split(" ", 2)
        path = unquote(self.target.partition("?")[0])
        self.original, self.note = f"{link.originals}{path}", f"{link.folder}/{quote(path, '')}"

    def learn(self, reply: str) -> None:
        if self.method not in ("GET", "HEAD"):
            Path(self.note).write_text("")
        elif reply.split()[1] in ("200", "206") and os.path.isfile(self.original):
            with suppress(FileExistsError), open(self.note, "x") as note:
                note.write(f"{header(reply, 'etag')}\n{header(reply, 'last-modified')}")

    def reply(self) -> tuple[str, range] | None:
        """The head, and the offsets of the body. Anything unusual is left to the store."""
        asked = re.fullmatch(r"bytes=(\d*)-(\d*)", header(self.request, "range") or "bytes=0-")
        if self.method != "GET" or "?" in self.target or not asked:
            return None
        try:
            with open(self.note, "rb", buffering=0) as note:
                etag, _, date = note.read(1024).decode().partition("\n")
        except FileNotFoundError:
            return None
        if not etag or header(self.request, "if-match") not in ("", etag):
            return None
        size, (first, last) = os.path.getsize(self.original), asked.groups()
        whole = range(size)
        span = whole[int(first) : int(last or size) + 1] if first else whole[-int(last) :]
        if not span:
            return None
        lines = [f"ETag: {etag}", f"Last-Modified: {date}", f"Content-Length: {len(span)}"]
        status = "200 OK"
        if header(self.request, "range"):
            status = "206 Partial Content"
            lines.append(f"Content-Range: bytes {span[0]}-{span[-1]}/{size}")
        return "\r\n".join([f"HTTP/1.1 {status}", *lines, "", ""]), span


class Relay(ExitStack):
    """For one connection of a client."""

    def __init__(self, link: Link, client: socket.socket, log: int) -> None:
        super().__init__()
        self.link, self.client, self.log = link, self.enter_context(client), log
        self.exchange = Exchange("", 0)

    @cached_property
    def store(self) -> socket.socket:
        return self.enter_context(connect(self.link.store_port))

    @cached_property
    def pipe(self) -> tuple[int, int]:
        for end in (ends := os.pipe()):
            self.callback(os.close, end)
        return ends

    def move(self, source: socket.socket, sink: socket.socket, size: int) -> None:
        while size:
            if not (held := os.splice(source.fileno(), self.pipe[1], size)):
                raise ConnectionAbortedError
            size -= held
            while held:
                sent = os.splice(self.pipe[0], sink.fileno(), held)
                held -= sent
                self.exchange.body_bytes += sent if sink is self.client else 0

    def move_body(self, source: socket.socket, sink: socket.socket, head: str) -> None:
        if header(head, "transfer-encoding") != "chunked":
            self.move(source, sink, int(header(head, "content-length") or 0))
            return
        while size := int(send(sink, read_through(source, b"\r\n")), 16):
            self.move(source, sink, size + 2)
        self.move(source, sink, 2)

    def ask_store(self, request: str, mirror: Mirror) -> None:
        send(self.store, request)
        if header(request, "expect") != "100-continue":
            self.move_body(self.client, self.store, request)
        reply = read_head(self.store)
        if reply.split()[1] == "100":  # which costs the client a round trip of its own
            send(self.client, reply)
            time.sleep(self.link.delay)
            self.move_body(self.client, self.store, request)
            reply = read_head(self.store)
        mirror.learn(reply)
        self.exchange.ended = time.monotonic()
        send(self.client, reply)
        if mirror.method != "HEAD":
            self.move_body(self.store, self.client, reply)

    def send_original(self, path: str, head: str, span: range) -> None:
        self.exchange.ended = time.monotonic()
        self.client.sendall(head.encode(), socket.MSG_MORE)
        with open(path, "rb", buffering=0) as file:
            while rest := span[self.exchange.body_bytes :]:
                sent = os.sendfile(self.client.fileno(), file.fileno(), rest.start, len(rest))
                self.exchange.body_bytes += sent

    def relay_one(self) -> None:
        request = read_head(self.client)
        self.exchange = Exchange(request, time.monotonic())
        try:
            time.sleep(self.link.delay)
            mirror = Mirror(self.link, request)
            if reply := mirror.reply():
                self.send_original(mirror.original, *reply)
            else:
                self.ask_store(request, mirror)
        finally:
            self.exchange.ended = self.exchange.ended or time.monotonic()
            os.write(self.log, f"{json.dumps(vars(self.exchange))}\n".encode())

    def run(self) -> None:
        with self, suppress(ConnectionError):
            self.client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                self.relay_one()


def accept_all(link: Link, listener: socket.socket) -> None:
    die_with_parent()
    log = os.open(link.folder / "log", os.O_WRONLY | os.O_APPEND)
    while True:
        threading.Thread(target=Relay(link, listener.accept()[0], log).run, daemon=True).start()


@contextmanager
def slow_link(store_port: int, delay: float, originals: Path) -> Iterator[Link]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "log").touch()
        listener = stack.enter_context(socket.create_server((HOST, 0), backlog=4096))
        link = Link(listener.getsockname()[1], store_port, delay, folder, originals)
        for _ in os.sched_getaffinity(0):
            relay = FORKING.Process(target=accept_all, args=(link, listener), daemon=True)
            relay.start()
            stack.callback(relay.kill)
        yield link


def repeat(port: int, request: str, seconds: float) -> tuple[int, int]:
    """Sends a recorded GET again and again. It gives the replies, and the bytes in them."""
    replies, size, buffer = 0, 0, bytearray(1 << 20)
    deadline = time.monotonic() + seconds
    with connect(port) as connection:
        while time.monotonic() < deadline:
            send(connection, request)
            head = read_head(connection)
            assert head.split()[1] == "206", head
            size = left = int(header(head, "content-length"))
            while left:
                left -= connection.recv_into(buffer, min(left, len(buffer)), socket.MSG_WAITALL)
            replies += 1
    return replies, replies * size


def ceiling(port: int, request: str, seconds: float = 1) -> tuple[float, float]:
    """Requests and bytes a second, from two clients on each core."""
    clients = 2 * len(os.sched_getaffinity(0))
    with FORKING.Pool(clients) as pool:
        counts = pool.starmap(repeat, [(port, request, seconds)] * clients, chunksize=1)
    replies, size = map(sum, zip(*counts, strict=True))
    return replies / seconds, size / seconds
