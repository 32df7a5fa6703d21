"""CPython threads that contend for the GIL, queues, sockets and child processes."""

import hashlib
import queue
import socket
import subprocess
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor

STAGES = 50


def stage(source: queue.Queue[int], sink: queue.Queue[int]) -> None:
    while (value := source.get()) >= 0:
        sink.put((value * 31 + 7) % 1_000_003)
    sink.put(value)


def pipeline() -> int:
    queues = [queue.Queue[int]() for _ in range(STAGES + 1)]
    for pair in zip(queues, queues[1:]):
        threading.Thread(target=stage, args=pair).start()
    for value in [*range(1000), -1]:
        queues[0].put(value)
    return sum(iter(queues[-1].get, -1))


def job(number: int) -> bytes:
    data = b"".join(b"%d," % (i * i % (number + 1000)) for i in range(50_000))
    left, right = socket.socketpair()
    with left, right:
        sender = threading.Thread(target=left.sendall, args=(data * 4,))
        sender.start()
        data = right.recv(len(data) * 4, socket.MSG_WAITALL)
        sender.join()
    if number % 8 == 0:
        data = subprocess.check_output(["cat"], input=data)
    return hashlib.sha256(zlib.compress(data, 1)).digest()


with ThreadPoolExecutor(16) as pool:
    print(pipeline(), hashlib.sha256(b"".join(pool.map(job, range(48)))).hexdigest())
