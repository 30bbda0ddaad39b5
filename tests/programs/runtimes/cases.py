# SPDX-License-Identifier: GPL-2.0-only
"""cases.py CASE...: Python stacks of known shapes. A thread is named "=CASE" while it spins."""
import ctypes
import os
import sys
import time
import zlib
from _thread import allocate_lock, start_new_thread


def rename(name):
    comm = os.open("/proc/thread-self/comm", os.O_WRONLY)
    os.write(comm, name.encode())
    os.close(comm)


def hot(name, seconds=0.1, work=None):
    comm = os.open("/proc/thread-self/comm", os.O_WRONLY)
    end = time.thread_time() + seconds
    os.write(comm, b"=" + name.encode())
    while time.thread_time() < end:
        for n in range(1 if work else 2000): work() if work else n * n  # the hot line
    os.write(comm, b"between")
    os.close(comm)


def middle(name):
    hot(name)  # middle's call


def chain():
    middle("chain")


def short():
    hot("short", 0.03)


class Cart:
    def total(self):
        def nested():
            hot("method")
        nested()


def method():
    Cart().total()


class Order:
    def __init__(self, is_last):
        if is_last:
            hot("init")


def init():
    # The call is specialised after a few turns.
    for turn in range(100):
        Order(turn == 99)


def by_price(item):
    hot("callback")
    return item


def callback():
    sorted([1], key=by_price)


def rows():
    yield hot("generator")


def pages():
    yield from rows()


def generator():
    list(pages())


async def fetch():
    hot("coroutine")


async def serve():
    await fetch()


def coroutine():
    for _ in serve().__await__():
        pass


def catch():
    try:
        yield
    except KeyError:
        yield hot("throw")


def relay():
    yield from catch()


def throw():
    waiting = relay()
    next(waiting)
    waiting.throw(KeyError)


def worker(done, *arguments):
    hot(*arguments)
    done.release()


def threads():
    """One holds the GIL, while the other runs C without it."""
    data, locks = os.urandom(1 << 18), [allocate_lock(), allocate_lock()]
    for lock in locks:
        lock.acquire()
    start_new_thread(worker, (locks[0], "with-gil"))
    start_new_thread(worker, (locks[1], "without-gil", 0.1, lambda: zlib.compress(data)))
    for lock in locks:
        lock.acquire()


def fork():
    if not os.fork():
        hot("fork")
        os._exit(0)
    os.wait()


def down(left):
    return down(left - 1) if left else hot("deep")


def deep():
    down(599)


def café():
    数える()


def 数える():
    𠮷()


def 𠮷():
    hot("names")


def names():
    café()


def reuse():
    """Each method is freed before the next is made, which has the same size, file and line."""
    addresses = set()
    for number in range(6):
        scope = {"hot": hot}
        exec(f"class Made{number}:\n def run(): hot('reuse-{number}', 0.04)", scope)
        addresses.add(id(scope[f"Made{number}"].run.__code__))
        scope[f"Made{number}"].run()
        del scope[f"Made{number}"].run
        scope.clear()
    print(len(addresses), "addresses for 6 methods")


def damage(name, choose):
    """Changes the word in this frame that leads on to its caller's."""
    frame = ctypes.c_void_p.from_address(id(sys._getframe()) + object.__basicsize__ + 8).value
    link = ctypes.c_void_p.from_address(frame + (48 if sys.version_info < (3, 12) else 8))
    true, link.value = link.value, choose(frame)
    hot(name)
    link.value = true


def hostile():
    junk = (ctypes.c_void_p * 64)()
    junk[:] = [ctypes.addressof(junk) + 8] * 64
    damage("circle", lambda frame: frame)
    damage("unmapped", lambda frame: 4096)
    damage("kernel", lambda frame: 0xffffffff81000000)
    damage("junk", lambda frame: ctypes.addressof(junk))
    damage("cut", lambda frame: 0)


def nap():
    os.getppid()
    time.sleep(0.2)


def wait():
    rename("=wait")
    nap()


def linger():
    rename("=linger")
    print("ready", flush=True)
    sys.stdin.readline()
    hot("lingered")


for case in sys.argv[1:]:
    globals()[case]()
