"""What the Python scripts share: packages, the cache, the preload and child processes."""

import argparse
import hashlib
import os
import re
import resource
import select
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

LIB = Path(__file__).resolve().parent
PROJECT = LIB.parent.parent
BUILT_LIBRARY = PROJECT / "build/.libs/libweft.so"
BASE_ENV = {"PATH": "/usr/bin:/bin", "LC_ALL": "C.UTF-8"}
REAL_TIME_LIMIT_US = 6_000_000

Env = dict[str, str]


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def sh(*argv: str | Path, cwd: Path | None = None) -> str:
    """Returns a command's output, or ends the script with it if the command fails."""
    done = subprocess.run(argv, cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"failed: {' '.join(map(str, argv))}\n{done.stdout}{done.stderr}")
    return done.stdout


def install(*packages: str) -> None:
    if subprocess.call([LIB / "need-packages", *packages]):
        sys.exit(1)


def cache_folder(name: str) -> Path:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve() / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def fingerprint(recipe: str, *packages: str) -> str:
    """For a cache folder's name. It changes with the recipe and with the packages' versions."""
    return hashlib.sha256((sh("dpkg-query", "-W", *packages) + recipe).encode()).hexdigest()[:10]


def regex(text: str) -> re.Pattern[str]:
    """An argparse type."""
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"bad regular expression: {error}") from None


def positive(text: str) -> int:
    """An argparse type."""
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"'{text}' is not a positive whole number")
    return int(text)


def parser_with_preload(description: str | None, native_help: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    under = parser.add_mutually_exclusive_group().add_argument
    under("--preload", metavar="LIB", type=Path, help="the library (default: the one in build/)")
    under("--native", action="store_true", help=native_help)
    return parser


def exit_with(main: Callable[[], int]) -> None:
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


def preload_env(library: Path | None) -> Env:
    """The variables that run a program under the library; None builds and takes weft's own."""
    if library is None:
        library = BUILT_LIBRARY
        if not library.exists() and subprocess.call([PROJECT / "scripts/setup"]):
            sys.exit(1)
    if not library.is_file():
        sys.exit(f"no such library: {library}")
    # With abort, a false report of a deadlock fails its test.
    env = {"LD_PRELOAD": str(library.resolve()), "WEFT_STRICT": "1", "WEFT_DEADLOCK": "abort"}
    # The loader only warns about a library that it cannot load, and then all would pass.
    maps = subprocess.run(["cat", "/proc/self/maps"], env=BASE_ENV | env,
                          capture_output=True, text=True, timeout=30)
    if env["LD_PRELOAD"] not in maps.stdout:
        sys.exit(f"{library} does not load as a preload\n{maps.stderr}")
    return env | {name: value for name, value in os.environ.items() if name == "WEFT_SHAKE"}


def limit_children() -> None:
    """No core dumps, and a runaway real-time thread is killed instead of freezing the machine."""
    if not 0 <= resource.getrlimit(resource.RLIMIT_RTTIME)[1] <= REAL_TIME_LIMIT_US:
        resource.setrlimit(resource.RLIMIT_RTTIME, (REAL_TIME_LIMIT_US, REAL_TIME_LIMIT_US))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def session_members(session: int) -> Iterator[int]:
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with suppress(ProcessLookupError):
            if os.getsid(pid) == session:
                yield pid


def end_session(session: int) -> None:
    """Kills what is left of a child's session. Call it before reaping, while the id is ours."""
    for pid in session_members(session):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def has_ended(pid: int, timeout: float) -> bool:
    """Waits for a child to end, and leaves it unreaped."""
    handle = os.pidfd_open(pid)
    try:
        poller = select.poll()
        poller.register(handle, select.POLLIN)
        return bool(poller.poll(timeout * 1000))
    finally:
        os.close(handle)


def empty_folder(path: Path) -> Path:
    shutil.rmtree(path, ignore_errors=True)
    path.mkdir()
    return path


def describe(code: int) -> str:
    """A Popen return code in words."""
    return f"exit {code}" if code >= 0 else f"signal {-code} ({signal.strsignal(-code)})"
