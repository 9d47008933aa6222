"""Sites in network namespaces, joined only by links that delay every packet. Needs root."""

import collections
import contextlib
import fcntl
import os
import select
import struct
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence

# From linux/if_tun.h.
TUNSETIFF, IFF_TUN, IFF_NO_PI = 0x400454CA, 0x0001, 0x1000


def address(site: int) -> str:
    return f"10.77.0.{site + 1}"


def namespace(site: int) -> str:
    return f"cksvd-{os.getpid()}-{site}"


def ip(line: str) -> None:
    subprocess.run(["ip", *line.split()], check=True)


def open_link_end(site: int, neighbour: int) -> int:
    """Returns a descriptor that stands for the wire from a site to its neighbour."""
    wire, device = os.open("/dev/net/tun", os.O_RDWR), f"ck{os.getpid()}-{site}-{neighbour}"
    fcntl.ioctl(wire, TUNSETIFF, struct.pack("16sH22x", device.encode(), IFF_TUN | IFF_NO_PI))
    ip(f"link set {device} netns {namespace(site)}")
    ip(f"-n {namespace(site)} address add {address(site)} peer {address(neighbour)} dev {device}")
    ip(f"-n {namespace(site)} link set {device} up")
    return wire


def carry(other_end: dict[int, int], delay: float, stop: threading.Event) -> None:
    """Delays packets and not the byte stream, so TCP's own round trips count."""
    in_flight: collections.deque[tuple[float, int, bytes]] = collections.deque()
    while not stop.is_set():
        until_due = max(0, in_flight[0][0] - time.monotonic()) if in_flight else 0.1
        for wire in select.select(list(other_end), [], [], until_due)[0]:
            in_flight.append((time.monotonic() + delay, other_end[wire], os.read(wire, 1 << 16)))
        while in_flight and in_flight[0][0] <= time.monotonic():
            os.write(*in_flight.popleft()[1:])


@contextlib.contextmanager
def network(sites: int, edges: Sequence[tuple[int, int]], delay: float) -> Iterator[None]:
    """A site has a route to its neighbours and to nothing else."""
    with contextlib.ExitStack() as undo:
        for site in range(sites):
            ip(f"netns add {namespace(site)}")
            undo.callback(ip, f"netns delete {namespace(site)}")
        other_end = {}
        for i, j in edges:
            here, there = open_link_end(i, j), open_link_end(j, i)
            other_end[here], other_end[there] = there, here
        for wire in other_end:
            undo.callback(os.close, wire)
        stop = threading.Event()
        carrier = threading.Thread(target=carry, args=(other_end, delay, stop))
        carrier.start()
        undo.callback(carrier.join)
        undo.callback(stop.set)
        yield
