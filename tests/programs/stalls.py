# A loop that serves 50 requests a second. After each SIGUSR1 another thread keeps its lock for 1.2 s.
import signal
import threading
import time

database = threading.Lock()


def flush_to_disk():
    time.sleep(1.2)


def maintain():
    while signal.sigwait([signal.SIGUSR1]):
        with database:
            flush_to_disk()


def handle():
    with database:
        sum(range(2000))


signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
threading.Thread(target=maintain, name="maintenance", daemon=True).start()
print("ready", flush=True)
while True:
    handle()
    time.sleep(0.02)
