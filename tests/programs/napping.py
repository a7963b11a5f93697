# Each thread naps in a function of its own.
import threading
import time


def nap_in_worker():
    time.sleep(1000)


def nap_in_main():
    print("ready", flush=True)
    time.sleep(1000)


threading.Thread(target=nap_in_worker).start()
nap_in_main()
