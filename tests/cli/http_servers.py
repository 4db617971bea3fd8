"""HTTP servers on loopback that record each request, and misbehave when a test tells them to."""

import ipaddress
import re
import socket
import ssl
import sys
import threading
import time
import zlib
from collections.abc import Callable
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone
from email.message import Message
from email.utils import formatdate
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from urllib.parse import parse_qsl, unquote

import pytest
from s3_server import HOST

OTHER_HOST = "127.0.0.2"
ERROR_CODES = {
    301: "PermanentRedirect",
    307: "TemporaryRedirect",
    403: "AccessDenied",
    404: "NoSuchKey",
    409: "ConditionalRequestConflict",
    412: "PreconditionFailed",
    500: "InternalError",
    503: "SlowDown",
}
# S3's name for a request, by its method and a word of its query. The first that fits counts.
OPERATIONS = [
    ("GET", "list-type", "ListObjects"),
    ("GET", "uploads", "ListMultipartUploads"),
    ("GET", "uploadId", "ListParts"),
    ("GET", "acl", "GetObjectAcl"),
    ("GET", None, "GetObject"),
    ("HEAD", None, "HeadObject"),
    ("POST", "uploads", "CreateMultipartUpload"),
    ("POST", "uploadId", "CompleteMultipartUpload"),
    ("POST", "delete", "DeleteObjects"),
    ("PUT", "uploadId", "UploadPart"),
    ("PUT", None, "PutObject"),
    ("DELETE", "uploadId", "AbortMultipartUpload"),
    ("DELETE", None, "DeleteObject"),
]


@dataclass
class Request:
    method: str
    target: str  # the path and query, as they were sent
    headers: Message = field(repr=False)
    body: bytes = field(repr=False)
    started: float = field(default_factory=time.monotonic, repr=False)
    answered: float | None = field(default=None, repr=False)
    status: int | None = None
    sent: int = 0  # bytes of the reply's body

    @property
    def path(self):
        return unquote(self.target.partition("?")[0])

    @property
    def query(self):
        return dict(parse_qsl(self.target.partition("?")[2], keep_blank_values=True))

    @property
    def operation(self):
        fitting = (
            name
            for method, word, name in OPERATIONS
            if method == self.method and word in (None, *self.query)
        )
        return next(fitting, self.method)

    def span(self, size):
        """The range of offsets that it asks of an object of that size."""
        first, last = re.fullmatch(
            r"bytes=(\d*)-(\d*)", self.headers["Range"] or "bytes=0-"
        ).groups()
        if not first:
            return range(max(0, size - int(last)), size)
        return range(int(first), min(size, int(last) + 1) if last else size)

    def fits(self, operation=None, path="", where=None):
        """`operation` is S3's name or a method, `path` a part of the path, `where` a predicate."""
        return (
            operation in (None, self.method, self.operation)
            and path in self.path
            and (where is None or where(self))
        )


@dataclass
class Reply:
    status: int
    headers: dict = field(default_factory=dict)  # None takes a header away
    body: bytes = b""


def error_reply(status, code=None, headers=None, **elements):
    """An error as S3 words it."""
    elements = {"Code": code or ERROR_CODES.get(status, "Error"), "Message": "Staged", **elements}
    text = "".join(f"<{name}>{value}</{name}>" for name, value in elements.items())
    body = f'<?xml version="1.0" encoding="UTF-8"?>\n<Error>{text}</Error>'.encode()
    return Reply(status, {"Content-Type": "application/xml", **(headers or {})}, body)


@dataclass
class Rule:
    """What to do to `times` of the chosen requests, or with None to all, after the first `skip`."""

    operation: str | None = None
    path: str = ""
    where: Callable | None = None
    skip: int = 0
    times: int | None = 1
    hits: int = 0  # how often it has been applied

    before: Callable | None = None
    after: Callable | None = None
    reply: Reply | None = None
    stop_at: int | None = None
    stalls: bool = False

    def takes(self, request):
        if self.hits == self.times or not request.fits(self.operation, self.path, self.where):
            return False
        if self.skip:
            self.skip -= 1
            return False
        self.hits += 1
        return True


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def read_body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            size = int(self.headers["Content-Length"] or 0)
            if len(body := self.rfile.read(size)) < size:
                raise ConnectionAbortedError
            return body
        chunks = []
        while size := int(self.rfile.readline() or b"0", 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def serve(self):
        # The base class's `path` has lost any second slash at its start.
        request = Request(self.command, self.requestline.split()[1], self.headers, self.read_body())
        rules = self.server.admit(request)
        try:
            reply = self.server.reply_under(rules, request)
        finally:
            request.answered = time.monotonic()
        stop = next((rule for rule in rules if rule.stop_at is not None), None)
        if not stop or stop.stop_at >= 0:
            self.send(request, reply, stop and stop.stop_at)
        if stop:
            self.close_connection = True
            if stop.stalls:
                self.rfile.read(1)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = serve

    def send(self, request, reply, limit):
        body = b"" if request.method == "HEAD" else reply.body[:limit]
        request.status, request.sent = reply.status, len(body)
        headers = {"Content-Length": len(reply.body), **reply.headers}
        self.close_connection |= headers["Content-Length"] is None
        self.send_response_only(reply.status)
        for name, value in headers.items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


class Server(ThreadingTCPServer):
    """The methods that stage a fault take the choices of a `Rule`, and return that rule."""

    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, host=HOST, tls=None):
        super().__init__((host, 0), Handler)
        self.tls = tls
        self.endpoint = f"{'https' if tls else 'http'}://{host}:{self.server_address[1]}"
        self.delay = 0  # seconds, before each reply
        self.requests = []
        self.rules = []
        self.connections = []
        self.faults = []
        self.lock = threading.Lock()

    def reply_to(self, request):
        raise NotImplementedError

    def seen(self, *choice, **more):
        """The requests so far that fit, as in `Request.fits`."""
        return [request for request in self.requests if request.fits(*choice, **more)]

    def sent(self, *choice, **more):
        """The bytes in the bodies of their replies."""
        return sum(request.sent for request in self.seen(*choice, **more))

    def most_in_flight(self, *choice, **more):
        """How many of them waited at once. Set a `delay`, or they hardly wait."""
        spans = [
            (each.started, each.answered or float("inf")) for each in self.seen(*choice, **more)
        ]
        return max((sum(a <= now < b for a, b in spans) for now, _ in spans), default=0)

    def reset(self):
        """Forgets the requests and the rules."""
        self.requests, self.rules = [], []

    def add_rule(self, *choice, **more):
        self.rules.append(rule := Rule(*choice, **more))
        return rule

    def answer(self, reply, *choice, **more):
        """Gives a `Reply`, or S3's usual error for a status, without doing what was asked."""
        reply = error_reply(reply) if isinstance(reply, int) else reply
        return self.add_rule(*choice, reply=reply, **more)

    def before(self, callback, *choice, **more):
        """Calls it with the request first. If it returns a `Reply`, that is the answer."""
        return self.add_rule(*choice, before=callback, **more)

    def after(self, callback, *choice, **more):
        """Does what was asked, then calls it with the request and the reply, which it may edit."""
        return self.add_rule(*choice, after=callback, **more)

    def cut(self, *choice, at=None, **more):
        """Does what was asked, but hangs up `at` so many bytes of the body, or before replying."""
        return self.add_rule(*choice, stop_at=-1 if at is None else at, **more)

    def stall(self, *choice, **more):
        """As `cut`, but stays silent until the client hangs up."""
        return self.cut(*choice, stalls=True, **more)

    def admit(self, request):
        with self.lock:
            self.requests.append(request)
            return [rule for rule in self.rules if rule.takes(request)]

    def reply_under(self, rules, request):
        time.sleep(self.delay)
        staged = [rule.before(request) if rule.before else rule.reply for rule in rules]
        reply = next((each for each in staged if isinstance(each, Reply)), None)
        reply = reply or self.reply_to(request)
        for rule in rules:
            if rule.after:
                rule.after(request, reply)
        return reply

    def get_request(self):
        connection, address = super().get_request()
        if self.tls:
            connection = self.tls.wrap_socket(connection, True, do_handshake_on_connect=False)
        self.connections.append(connection)
        return connection, address

    def handle_error(self, *_):
        # A client may hang up at any time. Any other fault is the test's, such as a callback's.
        if not isinstance(fault := sys.exc_info()[1], ConnectionError | ssl.SSLError):
            self.faults.append(fault)

    @contextmanager
    def running(self):
        def accept():
            with suppress(OSError):
                while True:
                    self.process_request(*self.get_request())

        with self:
            thread = threading.Thread(target=accept, daemon=True)
            thread.start()
            try:
                yield self
            finally:
                self.socket.shutdown(socket.SHUT_RDWR)
                thread.join()
                for connection in self.connections:
                    with suppress(OSError):
                        connection.shutdown(socket.SHUT_RDWR)
        if self.faults:
            raise self.faults[0]


class Proxy(Server):
    """Passes requests on to a port unchanged, so that their signatures still hold."""

    def __init__(self, port, **options):
        super().__init__(**options)
        self.port = port

    def reply_to(self, request):
        with closing(HTTPConnection(HOST, self.port)) as connection:
            connection.putrequest(request.method, request.target, True, True)
            for name, value in request.headers.items():
                connection.putheader(name, value)
            chunked = "Transfer-Encoding" in request.headers
            with suppress(ConnectionError):  # A refusal need not wait for the body.
                connection.endheaders(request.body, encode_chunked=chunked)
            response = connection.getresponse()
            headers = {name.title(): value for name, value in response.getheaders()}
            for name in ("Connection", "Transfer-Encoding"):
                headers.pop(name, None)
            if request.method != "HEAD":
                headers.pop("Content-Length", None)
            return Reply(response.status, headers, response.read())


class FileServer(Server):
    """Serves a folder's files, whatever the query."""

    def __init__(self, folder, ranges=True, etags=True, **options):
        super().__init__(**options)
        self.folder, self.ranges, self.etags = folder, ranges, etags

    def url(self, path):
        return f"{self.endpoint}/{path}"

    def redirect(self, other, status=302):
        """From now on, sends each request to the same path of another server."""
        return self.before(
            lambda request: Reply(status, {"Location": other.endpoint + request.target}), times=None
        )

    def reply_to(self, request):
        path = self.folder / request.path.lstrip("/")
        if request.method not in ("GET", "HEAD"):
            return Reply(405)
        if not path.is_file():
            return Reply(404, body=b"Not found")
        body = path.read_bytes()
        headers = {"Last-Modified": formatdate(path.stat().st_mtime, usegmt=True)}
        if self.etags:
            headers["Etag"] = f'"{zlib.crc32(body):08x}"'
        if request.headers["If-Match"] not in (None, "*", headers.get("Etag")):
            return Reply(412)
        if self.ranges:
            headers["Accept-Ranges"] = "bytes"
        if not self.ranges or "Range" not in request.headers:
            return Reply(200, headers, body)
        if not (span := request.span(len(body))):
            return Reply(416, {"Content-Range": f"bytes */{len(body)}"})
        headers["Content-Range"] = f"bytes {span[0]}-{span[-1]}/{len(body)}"
        return Reply(206, headers, body[span.start : span.stop])


@dataclass
class Certificate:
    path: str  # what a client must be told to trust
    context: ssl.SSLContext  # a server's `tls`


def make_certificate(folder):
    """One that signs itself, and is for HOST alone."""
    x509 = pytest.importorskip("cryptography.x509")
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=bitfilter tests")
    now, day = datetime.now(timezone.utc), timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(
            x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(HOST))]), False
        )
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    public, private = folder / "certificate.pem", folder / "key.pem"
    public.write_bytes(certificate.public_bytes(pem))
    private.write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(public, private)
    return Certificate(str(public), context)
