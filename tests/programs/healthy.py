# python3 healthy.py CASE: has nothing wrong with it, in the way that the function of that name does.
import asyncio
import concurrent.futures
import http.client
import http.server
import logging
import multiprocessing
import queue
import sys
import threading
import time


def ready():
    print("ready", flush=True)


def run(name, function, *arguments):
    thread = threading.Thread(target=function, args=arguments, name=name)
    thread.start()
    return thread


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


def keep_alive():
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    client = http.client.HTTPConnection("127.0.0.1", server.server_port)

    def ask():
        client.request("GET", "/")
        client.getresponse().read()
        ready()

    run("client", ask)
    server.serve_forever()


def pools():
    """The processes are forked inside a callback, whose frames they keep."""
    async def main():
        fork = multiprocessing.get_context("fork")
        pool = fork.Pool(2)
        pool.map(abs, [1, 2])
        executors = (concurrent.futures.ProcessPoolExecutor(2, fork),
                     concurrent.futures.ThreadPoolExecutor(2))
        for executor in executors:
            await asyncio.get_running_loop().run_in_executor(executor, abs, 1)
        ready()
        await asyncio.Event().wait()

    asyncio.run(main())


def daemon():
    """Each thread is named for the call that it waits in."""
    changed = threading.Condition(threading.Lock())

    def await_change():
        with changed:
            changed.wait()

    def consume(jobs):
        jobs.get()

    run("Condition.wait", await_change)
    run("Queue.get", consume, queue.Queue())
    run("SimpleQueue.get", consume, queue.SimpleQueue())
    run("Event.wait", threading.Timer(3600, ready).run)
    ready()
    threading.Event().wait()


def contended():
    """Locks are taken in order, and a condition's changes hands inside its blocks."""
    outer, inner, turn = threading.Lock(), threading.RLock(), threading.Condition(threading.Lock())

    def work():
        while True:
            with outer, inner:
                logging.debug("at work")
                time.sleep(0.001)
            with turn:
                turn.notify()
                turn.wait(0.002)

    for number in range(4):
        run(f"worker-{number}", work)
    ready()
    time.sleep(3600)


def crunching():
    def crunch():
        while True:
            sum(range(1000))

    for number in range(3):
        run(f"cruncher-{number}", crunch)
    ready()
    time.sleep(3600)


globals()[sys.argv[1]]()
