"""Makes a sanitizer's report fail the test, whichever process wrote it and however that ended.

Reports go to files: a test may accept any exit status, or never read a server's standard error.
"""

import os
import re

import pytest

# UBSan and ASan both exit 1 by default, which is one of the command's own statuses.
OPTIONS = {
    "ASAN_OPTIONS": "exitcode=66",
    "UBSAN_OPTIONS": "exitcode=66:print_stacktrace=1",
    "TSAN_OPTIONS": "exitcode=66:halt_on_error=1:atexit_sleep_ms=0",
}
# What the leak checker's helper process says when a test kills the command during the check.
INTERRUPTED = re.compile(r"==\d+==(Unable to get registers from thread|.* was not suspended).*")


def fail_on_reports(folder):
    reports = ""
    for path in folder.iterdir():
        reports += INTERRUPTED.sub("", path.read_text(errors="replace"))
        path.unlink()
    if reports.strip():
        pytest.fail(f"a sanitizer reported:\n{reports}", pytrace=False)


@pytest.fixture(scope="session", autouse=True)
def report_folder(tmp_path_factory):
    """It is checked once more at the end, after the servers that tests share have stopped."""
    folder = tmp_path_factory.mktemp("reports")
    with pytest.MonkeyPatch.context() as patch:
        for name, options in OPTIONS.items():
            patch.setenv(name, f"{options}:{os.getenv(name, '')}:log_path='{folder}/report'")
        yield folder
    fail_on_reports(folder)


@pytest.fixture(autouse=True)
def no_reports(report_folder):
    yield
    fail_on_reports(report_folder)
