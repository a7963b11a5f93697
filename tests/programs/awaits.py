# python3 awaits.py CASE: leaves asyncio tasks or greenlets as the function of that name does.
import asyncio
import json
import sys
import threading
import time
import traceback

kept = []


def ready():
    print("ready", flush=True)


def spawn(name, coroutine):
    kept.append(asyncio.create_task(coroutine, name=name))
    return kept[-1]


def describe(frame):
    return [frame.f_code.co_name, frame.f_code.co_filename, frame.f_lineno]


def save(account):
    with open("expected.json", "w", encoding="ascii") as out:
        json.dump(account, out)


def chain(awaited):
    """Python's own account of a chain of awaits, innermost first."""
    import gc
    if type(awaited).__name__ in ("async_generator_asend", "coroutine_wrapper"):
        return chain(gc.get_referents(awaited)[0])
    for frame, inner in ("cr_frame", "cr_await"), ("ag_frame", "ag_await"), ("gi_frame", "gi_yieldfrom"):
        if hasattr(awaited, frame):
            return chain(getattr(awaited, inner)) + [describe(getattr(awaited, frame))]
    return []


async def nested(depth, wait):
    await (nested(depth - 1, wait) if depth else wait())


async def iterates():
    async def items():
        yield await asyncio.Future()

    async for _ in items():
        pass


class Awaitable:
    def __await__(self):
        yield from asyncio.Future()


async def kinds():
    """Each task is named for what sonde should say that it waits in."""
    full, unfinished, held = asyncio.Queue(1), asyncio.Queue(), asyncio.Lock()
    full.put_nowait(1)
    unfinished.put_nowait(1)
    await held.acquire()
    sleeper = spawn("asyncio.sleep", nested(3, lambda: asyncio.sleep(3600)))
    spawn("Queue.get", nested(0, asyncio.Queue().get))
    spawn("Queue.put", full.put(2))
    spawn("Queue.join", unfinished.join())
    spawn("Event.wait", asyncio.Event().wait())
    spawn("Semaphore.acquire", asyncio.Semaphore(0).acquire())
    spawn("asyncio.Lock", held.acquire())
    spawn("asyncio.Future", iterates())
    spawn("asyncio.Future 2", nested(0, Awaitable))
    spawn("await", nested(0, lambda: sleeper))
    spawn("asyncio.gather", nested(0, lambda: asyncio.gather(sleeper)))
    spawn("asyncio.wait", asyncio.wait([sleeper]))
    kept.append(asyncio.tasks._PyTask(asyncio.Event().wait(), name="Event.wait 2"))
    await spawn("finished", asyncio.sleep(0.01))

    def account():
        tasks = asyncio.all_tasks() | {task for task in kept if not task.done()}
        save({task.get_name(): chain(task.get_coro()) for task in tasks})
        ready()

    asyncio.get_running_loop().call_soon(account)
    await asyncio.Future()


async def take_both(first, second):
    async with first:
        await asyncio.sleep(0.01)
        async with second:
            pass


def opposite_order():
    accounts, ledger = asyncio.Lock(), asyncio.Lock()
    ready()
    return asyncio.gather(spawn("transfer", take_both(accounts, ledger)),
                          spawn("audit", take_both(ledger, accounts)))


async def locks():
    await opposite_order()


async def locks_with_deadline():
    await asyncio.wait_for(opposite_order(), 3600)


async def holder_awaits_waiter():
    lock = asyncio.Lock()
    async with lock:
        ready()
        await asyncio.gather(spawn("sleeper", asyncio.sleep(3600)), spawn("waiter", lock.acquire()))


async def holder_awaits_group():
    lock = asyncio.Lock()
    async with lock, asyncio.TaskGroup() as group:
        group.create_task(asyncio.sleep(3600), name="sleeper")
        group.create_task(lock.acquire(), name="waiter")
        ready()


async def thread_lock_across_await():
    async def fetch():
        with lock:
            ready()
            await asyncio.sleep(0.01)

    lock = threading.Lock()
    await asyncio.gather(spawn("first", fetch()), spawn("second", fetch()))


async def blocks_loop():
    def crunch():
        ready()
        time.sleep(3600)

    async def handle():
        crunch()

    await spawn("handler", handle())


async def server():
    async def echo(reader, writer):
        writer.write(await reader.readline())
        await reader.readline()

    listener = await asyncio.start_server(echo, "127.0.0.1", 0)
    reader, writer = await asyncio.open_connection(*listener.sockets[0].getsockname())
    writer.write(b"hello\n")
    await reader.readline()
    ready()
    await listener.serve_forever()


async def contended():
    outer, inner, permits = asyncio.Lock(), asyncio.Lock(), asyncio.Semaphore(5)

    async def work():
        while True:
            async with permits, outer:
                await asyncio.sleep(0.001)
                async with inner:
                    await asyncio.sleep(0)

    ready()
    await asyncio.gather(*(work() for _ in range(20)))


async def greenlets():
    import greenlet

    def pause(depth):
        if depth:
            return sorted([depth - 1], key=pause)
        greenlet.getcurrent().parent.switch()

    for depth in range(3):
        kept.append(greenlet.greenlet(pause))
        kept[-1].name = f"depth-{depth}"
        kept[-1].switch(depth)
    save({each.name: [describe(frame) for frame, _ in traceback.walk_stack(each.gr_frame)]
          for each in kept})
    ready()
    await asyncio.Future()


async def variables(count=-7, *rest, flag=True):
    def in_thread(shared, ratio=0.1):
        text, data, nothing = "it's é\n", b"\0\xff", None
        items, many = [1, (2,), {"key": {3.0}}, ()], list(range(30))
        large = 2 ** 62
        longest, too_long = "x" * 200, "x" * 201
        ready()
        (lambda: shared.wait())()

    asyncio.get_running_loop().call_soon(
        threading.Thread(target=in_thread, args=[threading.Event()], name="reader").start)
    await asyncio.Future()


asyncio.run(globals()[sys.argv[1]]())
