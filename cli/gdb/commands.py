"""gdb commands for programs under weft, live or in a core file.

The weft command beside this file interprets the runtime's records; the script only serves it
memory. gdb cannot set registers in a core, and should not in a live thread, so a G is shown through
an unwinder that makes it the caller of the newest frame.
"""
import json
import os
import re
import struct
import subprocess
from typing import Any, BinaryIO, Iterator, NamedTuple

import gdb  # type: ignore
from gdb.unwinder import Unwinder, register_unwinder  # type: ignore

Thread = dict[str, Any]
COMMAND = os.path.join(os.path.dirname(os.path.realpath(__file__)), "weft")
PAGE = 4096
PAGES_AT_ONCE = 256
PT_LOAD, PF_W = 1, 2
# The top byte of a page's entry in /proc/PID/pagemap. A guard region counts as swapped.
SWAPPED = re.compile(rb"[\x40-\x7f]")
RUN_IN_USE = re.compile(rb"[\x80-\xff]{1,%d}|[\x40-\x7f]" % PAGES_AT_ONCE)


def read_threads() -> list[Thread]:
    try:
        view = int(gdb.parse_and_eval("&weft_view").cast(gdb.lookup_type("unsigned long")))
    except gdb.error:
        raise gdb.GdbError("weft is not loaded in this process") from None
    inferior = gdb.selected_inferior()
    with subprocess.Popen([COMMAND, "report", "threads", "", str(inferior.pid), str(view)],
                          env=dict[str, str](), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE) as reader:
        assert reader.stdin and reader.stdout and reader.stderr
        for line in reader.stdout:
            if line.startswith(b"["):
                threads: list[Thread] = json.loads(line)
                return threads
            try:
                reader.stdin.write(b"y" + bytes(inferior.read_memory(*map(int, line.split()))))
            except (gdb.MemoryError, OverflowError):
                reader.stdin.write(b"n")
            reader.stdin.flush()
        why = reader.stderr.read().decode(errors="replace").strip()
        if "damaged" in why and inferior.connection.type == "core":
            why += "\nIf gdb wrote this core, write it with 'gcore' in 'weft gdb --pid PID'."
        raise gdb.GdbError(why)


def find_thread(word: str) -> Thread:
    for thread in read_threads():
        if str(thread["tid"]) == word:
            return thread
    raise gdb.GdbError(f"there is no thread '{word}'; 'info weft' lists them")


def show(text: str) -> None:
    """Prints what gdb's character set lacks as escapes."""
    encoding = gdb.host_charset()
    print(text.encode(encoding, "backslashreplace").decode(encoding))


class FrameId(NamedTuple):
    sp: Any
    pc: Any


class Graft(Unwinder):  # type: ignore
    """While `regs` is set, they are those of the newest frame's caller."""

    def __init__(self) -> None:
        super().__init__("weft")
        self.regs: dict[str, int] = {}
        self.root = (0, 0)

    def __call__(self, frame: Any) -> Any:
        if not self.regs:
            return None
        sp, pc = frame.read_register("rsp"), frame.read_register("rip")
        if (int(sp), int(pc)) != self.root:
            return None
        # gdb stops at a caller whose stack lies below its callee's, so this one claims address 0.
        caller = frame.create_unwind_info(FrameId(gdb.Value(0).cast(sp.type), pc))
        for name, value in self.regs.items():
            caller.add_saved_register(name, gdb.Value(value).cast(frame.read_register(name).type))
        return caller

    def clear(self, _event: Any = None) -> None:
        if self.regs:
            self.regs = {}
            gdb.invalidate_cached_frames()

    def select(self, thread: Thread) -> int:
        """Returns the level of the thread's innermost frame."""
        self.clear()
        if "regs" not in thread:
            for task in gdb.selected_inferior().threads():
                if task.ptid[1] == thread.get("task"):
                    task.switch()
                    return 0
            raise gdb.GdbError(f"thread {thread['tid']} is in the middle of a switch")
        newest = gdb.newest_frame()
        self.root = (int(newest.read_register("rsp")), int(newest.read_register("rip")))
        self.regs = thread["regs"]
        gdb.invalidate_cached_frames()
        frame = gdb.newest_frame()
        while frame.type() == gdb.INLINE_FRAME:
            frame = frame.older()
        frame.older().select()
        return int(frame.level()) + 1


class InfoWeft(gdb.Command):  # type: ignore
    """List the program's threads, which weft runs as Gs, and what each waits for."""

    def invoke(self, _argument: str, _from_tty: bool) -> None:
        threads = read_threads()
        selected = gdb.selected_thread()
        for thread in threads:
            current = selected and thread.get("task") == selected.ptid[1]
            show(("* " if current else "  ") + thread["heading"])
        if not threads:
            print("No threads are Gs: the program has made none, or runs on native threads.")


class Weft(gdb.Command):  # type: ignore
    """Look at the threads that 'info weft' lists."""


class Backtrace(gdb.Command):  # type: ignore
    """Print the stack of one thread, or of all.
Usage: weft bt TID|all [full]"""

    def invoke(self, argument: str, _from_tty: bool) -> None:
        which, _, options = argument.strip().partition(" ")
        selected = gdb.selected_thread()
        try:
            for thread in read_threads() if which == "all" else [find_thread(which)]:
                show(thread["heading"])
                level = GRAFT.select(thread)
                text = gdb.execute(f"backtrace {options}", to_string=True)
                print(text[max(text.find(f"\n#{level} ") + 1 if level else 0, 0):])
        finally:
            GRAFT.clear()
            if selected:
                selected.switch()


class Select(gdb.Command):  # type: ignore
    """Select a thread's stack for 'bt', 'up' and 'info locals', or without TID leave it.
Usage: weft thread [TID]
Leave it before stepping: the frames above the newest are that thread's."""

    def invoke(self, argument: str, _from_tty: bool) -> None:
        GRAFT.clear()
        if argument:
            thread = find_thread(argument.strip())
            show(thread["heading"])
            GRAFT.select(thread)
        gdb.execute("frame")


def writable_segments(core: BinaryIO) -> Iterator[tuple[int, int, int]]:
    """The file offset, address and size of each."""
    table, entry_size, count = struct.unpack("<32xQ14xHH", os.pread(core.fileno(), 58, 0))
    for index in range(count):
        entry = os.pread(core.fileno(), 40, table + index * entry_size)
        kind, flags, offset, address, size = struct.unpack("<IIQQ8xQ", entry)
        if kind == PT_LOAD and flags & PF_W:
            yield offset, address, size


def complete_core(path: str, inferior: Any) -> None:
    with open(path, "r+b") as core, open(f"/proc/{inferior.pid}/pagemap", "rb") as pagemap:
        for offset, address, size in writable_segments(core):
            pagemap.seek(address // PAGE * 8)
            states = pagemap.read(size // PAGE * 8)[7::8]
            for run in RUN_IN_USE.finditer(states if SWAPPED.search(states) else b""):
                start = run.start() * PAGE
                try:
                    data = inferior.read_memory(address + start, len(run[0]) * PAGE)
                except gdb.MemoryError:
                    continue
                core.seek(offset + start)
                core.write(data)


class Gcore(gdb.Command):  # type: ignore
    """Save a core file with the current state of the debugged process.
Usage: gcore [FILE]
'generate-core-file' gives up on a mapping at its first guard region, and so loses the stacks of
weft's threads. This runs it, then adds what it left out."""

    def invoke(self, argument: str, _from_tty: bool) -> None:
        inferior = gdb.selected_inferior()
        path = argument.strip() or f"core.{inferior.pid}"
        try:
            gdb.execute(f"generate-core-file {path}")
            if inferior.connection.type == "native":
                complete_core(os.path.expanduser(path), inferior)
                print("weft has added the memory that lies behind guard regions.")
        except (gdb.error, OSError) as error:
            raise gdb.GdbError(str(error)) from None


# `weft gdb` and auto-loading may both bring the script in.
if "GRAFT" not in globals():
    GRAFT = Graft()
    register_unwinder(None, GRAFT, replace=True)
    gdb.events.cont.connect(GRAFT.clear)
    gdb.execute("handle SIGSYS SIG33 nostop noprint pass", to_string=True)
    InfoWeft("info weft", gdb.COMMAND_STATUS)
    Weft("weft", gdb.COMMAND_STACK, gdb.COMPLETE_NONE, True)
    Backtrace("weft bt", gdb.COMMAND_STACK)
    Select("weft thread", gdb.COMMAND_STACK)
    Gcore("gcore", gdb.COMMAND_FILES, gdb.COMPLETE_FILENAME)
