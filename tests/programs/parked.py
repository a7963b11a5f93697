# python3 parked.py [DEPTH]: parks a thread in each kind of Python stack, writes Python's own account
# of them to expected.json as {thread id: [[function, file, line], ...]}, and prints "ready".
import asyncio
import ctypes
import json
import sys
import threading
import time
import traceback

gate = threading.Lock()


def park(*_): gate.acquire()


def generating():
    yield 1
    yield park()


def delegating():
    yield from generating()


def generator():
    for _ in delegating():
        pass


async def awaited():
    await asyncio.sleep(0)
    park()


async def awaiting():
    await awaited()


def coroutine():
    asyncio.run(awaiting())


def compare(a, b):
    return sorted([a, b], key=park)


def callback():
    kind = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, kind(compare))


class Outer:
    class Inner:
        def __init__(self, last):
            if last:
                (lambda: [park() for _ in "x"])()


def constructor():
    for i in range(100):  # often enough for the call to be specialised
        Outer.Inner(
            i == 99,
        )


class Name(str):
    pass


def names():
    source = "\n" * 5000 + "def café(): 函数()\ndef 函数(): 𠀀()\ndef 𠀀(): park()\n"
    scope = {"park": park}
    exec(compile(source, "/nowhere/ünï😀.py", "exec"), scope)
    scope["café"].__code__ = scope["café"].__code__.replace(co_filename=Name("subclassed"))
    scope["café"]()


def recurse(depth=int(sys.argv[1]) if sys.argv[1:] else 500):
    return recurse(depth - 1) if depth else park()


def account(thread):
    while sys._current_frames()[thread.ident].f_code is not park.__code__:
        time.sleep(0.005)
    return [[getattr(frame.f_code, "co_qualname", frame.f_code.co_name), frame.f_code.co_filename, line]
            for frame, line in traceback.walk_stack(sys._current_frames()[thread.ident])]


sys.setrecursionlimit(1000000)
gate.acquire()
expected = {}
for body in generator, coroutine, callback, constructor, names, recurse:
    worker = threading.Thread(target=body, daemon=True)
    worker.start()
    expected[worker.native_id] = account(worker)
with open("expected.json", "w", encoding="ascii") as out:
    json.dump(expected, out)
print("ready", flush=True)
park()
