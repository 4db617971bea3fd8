"""Fixtures that run the command as its users do."""

import os
import resource
import signal
import subprocess
import zlib
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from sanitizers import OPTIONS as SANITIZER_OPTIONS
from sanitizers import no_reports, report_folder  # noqa: F401
from servers import serving, settle, with_own_socket

pytest_plugins = ["stores"]

ROOT = Path(__file__).resolve().parents[2]
DEVICES = {
    "cpu": ("bitfilter", "cpu"),
    "emu": ("bitfilter-emu", "gpu"),
    "gpu": ("bitfilter", "gpu"),
}
HANG_SECONDS = 120

settings.register_profile(
    "cli",
    deadline=None,
    derandomize=True,
    database=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("cli")


def pytest_addoption(parser):
    parser.addoption("--build", default=str(ROOT / "build"), help="the folder of the programs")
    parser.addoption(
        "--devices",
        default="cpu",
        help="where tests with on_device run: cpu, emu and gpu, with commas. "
        "Without cpu, the other tests are left out.",
    )
    parser.addoption("--served", action="store_true", help="run commands through servers")
    parser.addoption("--one-in", type=int, default=1, help="run one test in so many")
    parser.addoption("--sample-seed", type=int, default=0, help="which ones: the next has others")
    parser.addoption("--all-faults", action="store_true", help="fail every call, not a sample")
    parser.addoption("--random-cases", type=int, default=120, help="for each test of random cases")
    parser.addoption("--random-seed", type=int, default=0, help="where those cases start")


def chosen_devices(config):
    devices = config.getoption("--devices").split(",")
    if not set(devices) <= set(DEVICES):
        raise pytest.UsageError(f"--devices takes {', '.join(DEVICES)}")
    return devices


def pytest_generate_tests(metafunc):
    if "device" in metafunc.fixturenames:
        metafunc.parametrize("device", chosen_devices(metafunc.config))


def pytest_configure(config):
    # A shell's `&` leaves it ignored, and the commands would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    config.addinivalue_line("markers", "unserved: it is about how a command works by itself")


def is_wanted(config, item):
    if "cpu" not in chosen_devices(config) and "device" not in item.fixturenames:
        return False
    place = zlib.crc32(item.nodeid.encode()) + config.getoption("--sample-seed")
    return place % config.getoption("--one-in") == 0


def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(config, item)])
    items[:] = [item for item in items if is_wanted(config, item)]


def set_limits(limits):
    for name, value in limits.items():
        resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (value, value))


@dataclass
class Result:
    status: int
    stdout: bytes
    stderr: str

    @property
    def text(self):
        return self.stdout.decode()

    @property
    def lines(self):
        return self.text.splitlines()


@dataclass
class Command:
    """The program, run in a test's own folder. Arguments may be paths or numbers."""

    program: Path
    device: str
    folder: Path
    inherited: dict = field(default_factory=lambda: dict(os.environ), repr=False)
    socket: str = f"{os.devnull}/socket"  # so that no test reaches the user's own server
    settles: bool = False  # it waits until a server would cache the folder's files

    def start(self, *args, env=None, limits=None, **options):
        """A running process, for tests of pipes, terminals and signals.

        `limits` are resource limits, like {"NOFILE": 64}. `options` go to Popen.
        """
        if limits:
            options["preexec_fn"] = lambda: set_limits(limits)
            if "AS" in limits:  # A sanitizer cannot start under it. That is no report to keep.
                env = {**SANITIZER_OPTIONS, **(env or {})}
        if self.settles:
            settle(self.folder)
        settings = {"BITFILTER_DEVICE": self.device, "BITFILTER_SOCKET": self.socket}
        environment = {**self.inherited, **settings, **(env or {})}
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(
            [self.program, *map(str, args)],
            cwd=self.folder,
            env={name: value for name, value in environment.items() if value is not None},
            **{**streams, **options},
        )

    def __call__(self, *args, stdin=b"", env=None, status=0, **options):
        """Runs to the end and checks the exit status, unless `status` is None.

        `stdin` is text or bytes for a pipe, or an open file. None in `env` unsets a variable.
        """
        piped = stdin.encode() if isinstance(stdin, str) else stdin
        if not isinstance(piped, bytes):
            options["stdin"], piped = stdin, None
        with self.start(*args, env=env, **options) as process:
            try:
                stdout, stderr = process.communicate(piped, timeout=HANG_SECONDS)
            finally:
                process.kill()
        result = Result(process.returncode, stdout or b"", (stderr or b"").decode())
        assert status in (None, result.status), f"{args} exited {result.status}: {result.stderr}"
        return result

    def fails(self, *args, says, **options):
        """Checks for exit status 2 and one message, with `says` (a string, or several) in it."""
        result = self(*args, status=2, **options)
        messages = [line for line in result.stderr.splitlines() if line.startswith("bitfilter: ")]
        errors = [line for line in messages if not line.startswith("bitfilter: note: ")]
        assert len(errors) == 1, result.stderr
        for words in [says] if isinstance(says, str) else says:
            assert words in result.stderr
        return result


def command_on(device, config, folder):
    program, flag = DEVICES[device]
    return Command(Path(config.getoption("--build")).resolve() / program, flag, folder)


@pytest.fixture(scope="session")
def commands(pytestconfig):
    """Makes the command for a device and a folder. With --served, each device has a server."""
    servers = {}
    with ExitStack() as stack:

        def make(device, folder, test):
            command = command_on(device, pytestconfig, folder)
            if not pytestconfig.getoption("--served") or test.get_closest_marker("unserved"):
                return command
            if device not in servers:
                own = stack.enter_context(with_own_socket(replace(command, folder=ROOT)))
                servers[device] = stack.enter_context(serving(own, "--memory", "256M"))
            return replace(servers[device].client, folder=folder)

        yield make


@pytest.fixture
def bitfilter(commands, tmp_path, request):
    """The command on the CPU, run in tmp_path."""
    return commands("cpu", tmp_path, request.node)


@pytest.fixture
def on_device(device, commands, tmp_path, request):
    """The same on each of --devices. A start on a real GPU is slow, so make few calls."""
    return commands(device, tmp_path, request.node)


@pytest.fixture
def alone(bitfilter):
    """The command on the CPU, with a socket where nothing listens yet."""
    with with_own_socket(bitfilter) as command:
        yield command


@pytest.fixture
def server(alone):
    """A new server on the CPU. The next two fixtures are the same on each of --devices."""
    with serving(alone) as running:
        yield running


@pytest.fixture
def device_alone(on_device):
    with with_own_socket(on_device) as command:
        yield command


@pytest.fixture
def device_server(device_alone):
    with serving(device_alone) as running:
        yield running


@pytest.fixture(scope="session")
def corpus():
    """The folder of public test files. The test is skipped without it."""
    folder = Path(os.environ.get("BITFILTER_CORPUS", ROOT.parent / "shared" / "corpus"))
    if not folder.is_dir():
        pytest.skip("no corpus: set BITFILTER_CORPUS")
    return folder.resolve()


@pytest.fixture
def gpu(on_device, device):
    if device == "cpu":
        pytest.skip("it needs a GPU")
    return on_device
