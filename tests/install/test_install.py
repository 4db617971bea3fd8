"""The package, the tarball and a clone each install outside the checkout, and work there."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SOURCE_FOLDERS = ["cmd", "data", "device", "docs", "host"]
LIBRARIES = ["brotli", "deflate", "lz4", "md", "pcre2", "snappy", "utf8proc", "xxhash", "zstd"]
QUICK = ["CFLAGS=-Og", "CXXFLAGS=-Og"]


def run(*line, cwd=None, status=0, **variables):
    """Standard output, or error on a failure. Nothing is inherited from an outer make or git."""
    env = {"PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin", **variables}
    result = subprocess.run(line, cwd=cwd, env=env, capture_output=True, text=True, timeout=900)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stderr if status else result.stdout


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


@pytest.fixture(scope="module")
def make(pytestconfig):
    """With the checkout's flags, ccache has every object. Without it, the quickest build."""
    # ccache tells locales apart.
    env = {name: value for name, value in os.environ.items() if name.startswith(("LANG", "LC_"))}
    flags = QUICK
    if shutil.which("ccache"):
        flags = pytestconfig.getoption("--built-with")
        env["CCACHE_DIR"] = os.fsdecode(subprocess.check_output(["ccache", "-k", "cache_dir"])[:-1])
    return lambda folder, *words: run("make", "CUDA=0", *flags, *words, cwd=folder, **env)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A new repository, whose one commit is the tree under test with its uncommitted changes."""
    if not (ROOT / ".git").exists():
        pytest.skip("this tree is no git checkout, so there is nothing to clone or archive")
    folder = tmp_path_factory.mktemp("repository")
    listing = ["git", "-c", f"safe.directory={ROOT}", "ls-files", "-z"]
    names = subprocess.check_output(listing, cwd=ROOT)
    names += subprocess.check_output(
        [*listing, "-o", "--exclude-standard", *SOURCE_FOLDERS], cwd=ROOT
    )
    for name in os.fsdecode(names).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    run("git", "init", cwd=folder)
    run("git", "add", "--force", ".", cwd=folder)
    run("git", "-c", "user.name=test", "-c", "user.email=", "commit", "-m", "All", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def prefix(repository, make, tmp_path_factory):
    """An installation from a clone that is gone."""
    folder = tmp_path_factory.mktemp("clone")
    run("git", "clone", repository.as_uri(), folder / "source")
    make(folder / "source", "install", f"PREFIX={folder}/R&D tools")
    shutil.rmtree(folder / "source")
    return folder / "R&D tools"


def check_installation(prefix, folder):
    program = prefix / "bin/bitfilter"
    (folder / "in.csv").write_text("id,x\n1,9\n2,5\n3,\n4,6\n")
    run(program, "in.csv", "-o", "in.col", "--no-server", cwd=folder)
    rows = run(program, "--pred", "x>5", "in.col", "--no-server", cwd=folder)
    assert rows == "id,x\n1,9\n4,6\n"
    assert "--scheduler" in run(prefix / "bin/bitfilter-dask", "--help", cwd=folder)
    for shell in ("bash", "zsh", "fish"):
        (script,) = prefix.glob(f"share/{shell}*/*/*bitfilter*")
        assert script.read_text() == run(program, "--generate", shell)
    page = run("gzip", "-dcf", *prefix.glob("share/man/man1/bitfilter.1*"))
    assert page == run(program, "--generate", "man")


def test_a_clone_installs(prefix, tmp_path):
    check_installation(prefix, tmp_path)
    assert (prefix / "share/doc/bitfilter/LICENSE").read_text() == (ROOT / "LICENSE").read_text()


def test_the_tarball_installs_under_destdir_and_uninstalls(repository, make, tmp_path):
    make(repository, "dist")
    (tarball,) = repository.glob("build/*.tar.gz")
    run("tar", "xf", tarball, cwd=tmp_path)
    source, stage = tmp_path / tarball.name.removesuffix(".tar.gz"), tmp_path / "the stage"
    prefix = tmp_path / "prefix"
    staged = stage / prefix.relative_to("/")
    (staged / "bin").mkdir(parents=True)
    (staged / "bin/other").touch()

    make(source, "install", f"DESTDIR={stage}", f"PREFIX={prefix}")
    make(source, "clean")
    assert not prefix.exists()
    check_installation(staged, tmp_path)
    assert run(staged / "bin/bitfilter", "--version").split() == source.name.split("-")
    assert not [name for name in files_in(stage) if b"the stage" in (stage / name).read_bytes()]

    make(source, "uninstall", f"DESTDIR={stage}", f"PREFIX={prefix}")
    assert files_in(stage) == {f"{prefix.relative_to('/')}/bin/other"}
    assert not list(stage.rglob("bitfilter"))


def test_a_relative_prefix_is_refused(repository):
    assert "starts with /" in run("make", "uninstall", "PREFIX=~/.local", cwd=repository, status=2)


def test_the_package_installs_and_is_removed(deb, tmp_path):
    depends = run("dpkg-deb", "--field", deb, "Depends").strip()
    assert re.fullmatch(r"libc6 \(>= [\d.]+\)", depends)
    run("dpkg-checkbuilddeps", "-I", "-d", depends, ROOT / "data/package/control")

    # The new root has no libc of its own.
    root = tmp_path / "root"
    (root / "var/lib/dpkg").mkdir(parents=True)
    dpkg = ["dpkg", f"--root={root}", f"--log={tmp_path}/log", "--force-not-root,depends"]
    run(*dpkg, "--path-include=*", "--install", deb)
    check_installation(root / "usr", tmp_path)
    assert run(*dpkg, "--verify", "bitfilter") == ""
    notices = (root / "usr/share/doc/bitfilter/NOTICES").read_text()
    for library in LIBRARIES:
        assert re.search(rf"^==== \w*{library}.*\n\n[^=]*Copyright", notices, re.MULTILINE), library
    has_gpu_backend = b"cudaErrorNoDevice" in (root / "usr/bin/bitfilter").read_bytes()
    assert ("Duane Merrill.  All rights reserved" in notices) == has_gpu_backend

    run(*dpkg, "--remove", "bitfilter")
    assert not files_in(root / "usr")


def test_the_example_builds_with_the_installed_warp_headers_alone(nvcc, prefix, tmp_path):
    example = re.search(r"```cuda\n(.*?)```", (ROOT / "docs/warp.md").read_text(), re.DOTALL)[1]
    main = "int main() { find_negatives<<<1, 32>>>(nullptr, 0, nullptr); }\n"
    (tmp_path / "example.cu").write_text(example + main)
    flags = run(
        "pkg-config", "--cflags", "bitfilter-warp", PKG_CONFIG_LIBDIR=prefix / "share/pkgconfig"
    )
    run(nvcc, "-std=c++17", "-arch=sm_75", *shlex.split(flags), "example.cu", cwd=tmp_path)
    assert b"find_negatives" in (tmp_path / "a.out").read_bytes()


def test_the_unit_starts_a_server_that_commands_find(prefix):
    unit = (prefix / "share/systemd/user/bitfilter.service").read_text()
    line = shlex.split(re.search(r"^ExecStart=(.*) \$OPTIONS$", unit, re.MULTILINE)[1])
    with tempfile.TemporaryDirectory(prefix="bitfilter-") as runtime:
        env = {"XDG_RUNTIME_DIR": runtime}
        with subprocess.Popen(line, env=env, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert "is serving" in server.stdout.readline()
                status = run(prefix / "bin/bitfilter", "--server-status", **env)
                assert f"process: {server.pid}\n" in status
            finally:
                server.terminate()
    assert server.returncode == 0


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="no systemd")
def test_systemd_accepts_the_unit(prefix, tmp_path):
    unit = prefix / "share/systemd/user/bitfilter.service"
    line = ["systemd-analyze", "--user", "--man=no", "--recursive-errors=no", "verify", unit]
    run(*line, HOME=tmp_path, XDG_RUNTIME_DIR=tmp_path)
