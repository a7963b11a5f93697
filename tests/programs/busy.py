# python3 busy.py: prints "ready", then calls for ever: <module>, spin, step, and through C, key, leaf.
def leaf(n):
    return n * n % 7


def key(n):
    return leaf(n) + leaf(n + 1)


def step():
    return max(range(200), key=key)


def spin():
    print("ready", flush=True)
    while True:
        step()


spin()
