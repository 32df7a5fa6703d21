"""usage: clients.py {echo|memcached}

Loads the server that scripts/programs started, which PORT and SERVER_PID name. Under weft, PROCS
is its number of Ps.
"""

import os
import re
import socket
import struct
import sys
import time
from pathlib import Path

IDLE_CONNECTIONS = 15_000
SETTLE_S = 2
IDLE_CPU_S = 0.01  # in one second


def connect() -> socket.socket:
    connection = socket.create_connection(("127.0.0.1", int(os.environ["PORT"])))
    # Closing resets the connection, so that thousands of ports do not linger in TIME_WAIT.
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    return connection


def ask(connection: socket.socket, request: bytes, expected: bytes) -> None:
    connection.sendall(request)
    answer = connection.recv(len(expected), socket.MSG_WAITALL)
    if answer != expected:
        sys.exit(f"asked {request[:60]!r} and got {answer[:60]!r}, not {expected[:60]!r}")


def check_idle(pid: int) -> None:
    cpu_clock = ~pid << 3 | 2  # as clock_getcpuclockid encodes it
    threads = int(re.findall(r"\nThreads:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0])
    before = time.clock_gettime(cpu_clock)
    time.sleep(1)
    used = time.clock_gettime(cpu_clock) - before
    if used > IDLE_CPU_S:
        sys.exit(f"the idle server used {used * 1000:.0f} ms of CPU time in a second")
    procs = os.environ.get("PROCS")
    if procs and threads > int(procs) + 4:
        sys.exit(f"the idle server has {threads} kernel threads on {procs} Ps")


def echo() -> None:
    connections = []
    for number in range(IDLE_CONNECTIONS):
        connections.append(connect())
        ask(connections[-1], b"hello %d" % number, b"hello %d" % number)
    time.sleep(SETTLE_S)
    check_idle(int(os.environ["SERVER_PID"]))
    for number, connection in enumerate(connections):
        ask(connection, b"again %d" % number, b"again %d" % number)
    print(len(connections), "connections answered twice")


def memcached() -> None:
    connections = [connect() for _ in range(256)]
    ask(connections[0], b"set count 0 0 1\r\n0\r\n", b"STORED\r\n")
    for round_ in range(60):
        values = [b"%d.%d;" % (round_, i) * (1 + i) for i in range(len(connections))]
        for i, value in enumerate(values):
            connections[i].sendall(b"incr count 1 noreply\r\nset k%d 0 0 %d\r\n%s\r\n"
                                   % (i, len(value), value))
        for connection in connections:
            ask(connection, b"", b"STORED\r\n")
        for i, value in enumerate(values):
            ask(connections[i - 1], b"get k%d\r\n" % i,
                b"VALUE k%d 0 %d\r\n%s\r\nEND\r\n" % (i, len(value), value))
    connections[0].sendall(b"incr count 0\r\n")
    print(int(connections[0].recv(64)), "increments")


if sys.argv[1:] not in (["echo"], ["memcached"]):
    sys.exit(__doc__)
{"echo": echo, "memcached": memcached}[sys.argv[1]]()
