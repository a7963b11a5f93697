# python3 stuck.py CASE: gets stuck in the way that the function of that name does.
import concurrent.futures
import contextlib
import ctypes
import multiprocessing
import os
import queue
import signal
import subprocess
import sys
import threading
import time

accounts, ledger = threading.Lock(), threading.Lock()
both_hold_one = threading.Barrier(2)


def ready():
    print("ready", flush=True)


def run(name, function, *arguments):
    thread = threading.Thread(target=function, args=arguments, name=name)
    thread.start()
    return thread


def take_both(first, second):
    with first:
        both_hold_one.wait()
        try:
            with second:
                pass
        except KeyError:
            pass


def take_in_opposite_order(one, other):
    run("transfer", take_both, one, other)
    run("audit", take_both, other, one)
    ready()
    time.sleep(3600)


def locks():
    take_in_opposite_order(accounts, ledger)


def rlocks():
    take_in_opposite_order(threading.RLock(), threading.RLock())


def wrapped_locks():
    class Wrapper:
        def __init__(self, lock):
            self.lock = lock

        @contextlib.contextmanager
        def held(self):
            with self.lock:
                yield

    def transfer(wrapper, condition):
        take_both(wrapper.held(), condition)

    def audit(wrapper, condition):
        take_both(condition, wrapper.held())

    shared = Wrapper(threading.Lock()), threading.Condition(threading.Lock())
    run("transfer", transfer, *shared)
    run("audit", audit, *shared)
    ready()
    time.sleep(3600)


def released_by_hand():
    """The block around the wait proves nothing, since its lock has changed hands."""
    def keep():
        accounts.acquire()
        taken.set()
        time.sleep(3600)

    taken = threading.Event()
    with accounts:
        accounts.release()
        run("keeper", keep)
        taken.wait()
        ready()
        accounts.acquire()


def gil_versus_mutex():
    keeps_gil = ctypes.PyDLL(None)
    mutex = ctypes.create_string_buffer(64)
    has_mutex = threading.Event()

    def worker():
        keeps_gil.pthread_mutex_lock(mutex)
        has_mutex.set()
        while True:
            time.sleep(0.01)

    run("worker", worker)
    has_mutex.wait()
    ready()
    keeps_gil.pthread_mutex_lock(mutex)


def die_at_three(number):
    if number == 3:
        os.kill(os.getpid(), signal.SIGKILL)
    return number


def pool_worker_killed():
    with multiprocessing.get_context("fork").Pool(2) as pool:
        ready()
        pool.map(die_at_three, range(8), 1)


def exit_joins_thread():
    run("consumer", queue.Queue().get)
    ready()


def job_awaits_job():
    def outer():
        ready()
        return pool.submit(abs, 1).result()

    pool = concurrent.futures.ThreadPoolExecutor(1, "pool")
    pool.submit(outer).result()


def import_joins_importer():
    with open("starts_thread.py", "w") as module:
        module.write("import __main__\n"
                     "thread = __main__.run('importer', __import__, 'starts_thread')\n"
                     "__main__.ready()\n"
                     "thread.join()\n")
    sys.path.insert(0, os.getcwd())
    __import__("starts_thread")


def handler_takes_lock():
    def save(*_):
        with accounts:
            ready()
            signal.raise_signal(signal.SIGUSR1)

    signal.signal(signal.SIGUSR1, save)
    save()


def rlock_left_by_thread():
    lock = threading.RLock()
    run("forgetful", lock.acquire).join()
    ready()
    lock.acquire()


def child_fills_pipe():
    child = subprocess.Popen(["head", "-c", "1000000", "/dev/zero"], stdout=subprocess.PIPE)
    ready()
    child.wait()


def child_keeps_silent():
    child = subprocess.Popen(["sleep", "3600"], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    ready()
    child.communicate()


def join_before_get():
    context = multiprocessing.get_context("fork")
    results = context.Queue()
    child = context.Process(target=results.put, args=("x" * 1000000,))
    child.start()
    ready()
    child.join()


def results():
    full, unfinished = queue.Queue(1), queue.Queue()
    full.put(1)
    unfinished.put(1)
    run("Queue.put", full.put, 2)
    run("Queue.join", unfinished.join)
    run("Barrier.wait", threading.Barrier(2).wait)
    run("Semaphore.acquire", threading.Semaphore(0).acquire)
    run("futures.wait", concurrent.futures.wait, [concurrent.futures.Future()])
    ready()
    time.sleep(3600)


def nap(_):
    print("ready", os.getpid(), flush=True)
    time.sleep(3600)


def job_sleeps():
    multiprocessing.get_context("fork").Pool(1).apply(nap, [0])


globals()[sys.argv[1]]()
