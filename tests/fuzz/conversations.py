"""Questions and answers, as they pass between the command and a server of its own."""

import os
import shlex
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from subprocess import DEVNULL

SAMPLES = Path(__file__).resolve().parents[2] / "data" / "v1"
SEPARATOR = b"<answer>"
WIRE_TAIL = 16384
PATIENCE_SECONDS = 60

# sample_files.c makes the same files from these names.
FILES = [
    *(f"types.{extension}" for extension in ("col", "csv", "parquet", "arrow", "bitmap")),
    *(f"encodings.{extension}" for extension in ("col", "csv", "parquet", "roaring")),
    "zstd.col",
    "parts/k=1/types.col",
    "parts/k=2/types.parquet",
]
JOBS = [
    "encodings.col -p 'packed > 50' -c",
    "encodings.col -p 'packed > 500' -q",
    "encodings.col -p 'packed = 93' -s coded_text,scaled,coded_float -n",
    "encodings.col -p 'packed < 90' --add 'y=coded % 3' -s y,constant --rest rest.csv",
    "encodings.parquet -p 'plain < 9' -v --mask encodings.roaring --to roaring",
    "encodings.csv -p 'packed < 9' -m 3 --add y=1 -s lz4 --type packed=int16 "
    "--null NA -d , --explain",
    "encodings.col --count-by coded_text,coded --sum scaled --min lz4 --top 3",
    "encodings.col --bucket packed=10,50 --count-by packed_bucket --max 'wide AS most'",
    "encodings.col --not-in packed=types.parquet:row --in plain=encodings.csv:plain -c",
    "zstd.col --add 'n=length(line) % 4' --asof n=types.col:row..u8 -m 2 -s text,at_ms",
    "types.col --count-by flag --quantile 0.5=f64 --stddev f32 --count-distinct text "
    "--having 'count(*) > 1' --sort 'stddev(f32) DESC' -s flag",
    "types.col --describe",
    "types.col --count-by day,flag --sum narrow --max time_ms",
    "types.arrow --mask types.bitmap --add 'y=upper(text)' --add z=f32/2 -s y,z --to table",
    "types.csv --type 'at_ms=timestamp(ms,UTC)' --type 'narrow=decimal(18,2)' --min at_ms",
    "types.csv --no-header --skip 1 --encoding latin1 --date-format %Y-%m-%d --count-by c17",
    "zstd.col --add 'n=length(line) % 4' --lookup n=types.arrow:row --count-by bytes",
    "types.col --set s=encodings.col:packed --rule 'a=row IN s' --rule 'b=f64 > 0' -s i8 "
    "--passed good.csv --failed bad.csv",
    "parts -p 'k = 2 AND flag' -s row,k --partition-by k -o split",
    "parts --shard 2/2 -c",
    "--server-status",
]


def new_socket() -> socket.socket:
    made = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    made.settimeout(PATIENCE_SECONDS)
    return made


def contents(descriptor: int) -> bytes:
    return os.pread(descriptor, os.fstat(descriptor).st_size, 0)


def relay(client: socket.socket, server_path: str) -> list[bytes]:
    """Passes one request on, and its reply back. Gives the seeds that they make."""
    request, files = socket.recv_fds(client, 4096, 16)[:2]
    with new_socket() as server:
        server.connect(server_path)
        socket.send_fds(server, [request], files)
        reply, answers = b"", list[int]()
        while not answers:
            earlier = reply
            reply, answers = socket.recv_fds(server, 4096, 1)[:2]
            assert reply, f"the server refused: {earlier.replace(bytes(1), b'')!r}"
            socket.send_fds(client, [reply], answers)
    answer = contents(answers[0])
    question = contents(files[0]) if files else None
    for descriptor in files + answers:
        os.close(descriptor)
    if question is None:
        return [answer]
    return [question, question + SEPARATOR + answer[: -WIRE_TAIL - 8] + answer[-8:]]


def write_files(command: Path, folder: Path) -> None:
    for name in FILES:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        table = SAMPLES / f"{Path(name).stem}.col"
        line = [str(command), "--no-server", str(table), "--to", name.rpartition(".")[2]]
        (folder / name).write_bytes(subprocess.check_output(line))


def overhear(command: Path, folder: Path, server_path: str) -> Iterator[bytes]:
    with new_socket() as listener:
        listener.bind(str(folder / "relay"))
        listener.listen()
        for job in JOBS:
            line = [str(command), *shlex.split(job)]
            env = {"BITFILTER_SOCKET": listener.getsockname()}
            with (
                subprocess.Popen(
                    line, cwd=folder, env=env, stdout=DEVNULL, stderr=DEVNULL
                ) as client,
                listener.accept()[0] as connection,
            ):
                yield from relay(connection, server_path)
            assert client.returncode < 2, job


def server(command: Path) -> Iterator[bytes]:
    with tempfile.TemporaryDirectory(prefix="bitfilter-") as folder:
        write_files(command, Path(folder))
        env = {"BITFILTER_SOCKET": f"{folder}/socket", "BITFILTER_SETTLE_SECONDS": "1e-9"}
        line = [str(command), "--serve", "--device=cpu"]
        with subprocess.Popen(line, env=env, stdout=subprocess.PIPE) as process:
            try:
                assert process.stdout and process.stdout.readline()
                yield from overhear(command, Path(folder), env["BITFILTER_SOCKET"])
            finally:
                process.terminate()
