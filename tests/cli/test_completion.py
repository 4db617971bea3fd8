"""The completion scripts, in real shells: type a line, press Tab, and see what the line became."""

import os
import pty
import re
import select
import shutil
import termios
from dataclasses import replace

import pytest

# Each binds Ctrl-T to print the line between two record separators, and clear it.
SHELLS = {
    "bash": (
        ["--norc", "--noprofile"],
        "source ./script; "
        r"""bind -x '"\C-t": printf "\36%s\36" "$READLINE_LINE"; READLINE_LINE='""",
    ),
    "zsh": (
        ["-f"],
        r"mkdir .f; cp script .f/_bitfilter; fpath=(.f $fpath); autoload compinit; compinit -uD; "
        r"""show() { printf '\36%s\36' "$BUFFER"; BUFFER=; }; zle -N show; bindkey -e '^T' show""",
    ),
    "fish": (
        ["--no-config", "--private"],
        r"source script; set fish_autosuggestion_enabled 0; "
        r"""bind \ct 'printf "\36%s\36" (commandline); commandline ""'""",
    ),
}
# fish shows a completion nothing that follows the cursor.
BEFORE_THE_INPUT = {" sales.csv" + "\x02" * len(" sales.csv") + "-s ci\t": "-s city sales.csv"}
COMPLETED = {
    "--sprea\t": "--spreadsheet",
    "sal\t": "sales.csv",
    "-c sal\t": "-c sales.csv",
    "--to pa\t": "--to parquet",
    "--to=js\t": "--to=jsonl",
    "--from js\t": "--from jsonl",
    "--from ta\t": "--from ta",
    "--device g\t": "--device gpu",
    "--compress zs\t": "--compress zstd",
    "--generate f\t": "--generate fish",
    "--top sal\t": "--top sal",
    "-o sal\t": "-o sales.csv",
    "--mask=sal\t": "--mask=sales.csv",
    "--set vip=ke\t": "--set vip=keys.csv",
    "--in=usr=ke\t": "--in=usr=keys.csv",
    "--type ip=ip\t": "--type ip=ipv4",
    "sales.csv -s ci\t": "sales.csv -s city",
    "sales.csv --count-by city,pr\t": "sales.csv --count-by city,price",
    "sales.csv --sum=pr\t": "sales.csv --sum=price",
    "sales.csv --not-in ci\tke\t": "sales.csv --not-in city=keys.csv",
    "sales.csv --type pr\tfloat3\t": "sales.csv --type price=float32",
    "-o keys.csv sales.csv -s ci\t": "-o keys.csv sales.csv -s city",
    "'two words.csv' -s us\t": "'two words.csv' -s usr",
    "~/keys.csv -s us\t": "~/keys.csv -s usr",
    "-s ci\t": "-s ci",
    "fifo -s ci\t": "fifo -s ci",
    "odd.csv -s a\t": "odd.csv -s all",
}


def lines_after_typing(shell, arguments, setup, keys):
    screen, device = pty.openpty()
    termios.tcsetwinsize(device, (24, 200))
    path = f"{shell.folder}/bin:{os.environ['PATH']}"
    env = {"PATH": path, "HOME": str(shell.folder), "TERM": "xterm", "INPUTRC": os.devnull}
    env |= dict.fromkeys(("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "HISTFILE"))
    received = b""
    with shell.start(*arguments, env=env, preexec_fn=lambda: os.login_tty(device)) as process:
        try:
            for count, typed in enumerate([f"{setup}; printf '\\36\\36'\n", *keys], 1):
                os.write(screen, typed.encode())
                while received.count(b"\x1e") < 2 * count:
                    assert select.select([screen], [], [], 60)[0], received
                    received += os.read(screen, 4096)
        finally:
            process.kill()
    os.close(screen)
    os.close(device)
    return received.decode().split("\x1e")[3::2]


@pytest.mark.parametrize("name", SHELLS)
def test_tab_completes_options_values_files_and_columns(bitfilter, tmp_path, name):
    if not shutil.which(name):
        pytest.skip(f"no {name}")
    (tmp_path / "script").write_text(bitfilter("--generate", name).text)
    (tmp_path / "bin").symlink_to(bitfilter.program.parent)
    (tmp_path / "sales.csv").write_text("city,price\nLyon,2\n")
    (tmp_path / "keys.csv").write_text("usr\n1\n")
    (tmp_path / "two words.csv").write_text("usr\n1\n")
    (tmp_path / "odd.csv").write_text("a$(touch ran),a`touch ran`,a*,a b,all\n1,2,3,4,5\n")
    os.mkfifo(tmp_path / "fifo")
    expected = COMPLETED if name == "fish" else COMPLETED | BEFORE_THE_INPUT
    keys = [f"bitfilter {typed}\x14" for typed in expected]
    lines = lines_after_typing(replace(bitfilter, program=name), *SHELLS[name], keys)
    completed = [" ".join(line.split()[1:]) for line in lines]
    assert dict(zip(expected, completed, strict=True)) == expected
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", SHELLS)
def test_a_script_has_every_option(bitfilter, name):
    options = re.findall(r"^  (?:-\w,|   ) --([\w-]+)", bitfilter("--help").text, re.MULTILINE)
    named = re.findall(r"(?:--|-l )([\w-]+)", bitfilter("--generate", name).text)
    assert "pred" in options and set(options) <= set(named)
