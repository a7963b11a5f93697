"""mutate.py FILE SEED COUNT: writes COUNT damaged copies of FILE, as mutant-0 and so on."""
import random
import sys

EXTREMES = [b"\0" * 8, b"\xff" * 8, b"\xff" * 4, b"\xff\xff\xff\x7f", b"\0\0\0\x80", b"\1\0"]


def mutant(original, places):
    data = bytearray(original)
    for _ in range(random.randint(1, 6)):
        place, source = random.choice(places), random.choice(places)
        patch = random.choice([random.choice(EXTREMES), random.randbytes(1),
                               original[source:source + 8]])
        data[place:place + len(patch)] = patch
    return data[:random.choice(places)] if random.random() < 0.1 else data


def main(path, seed, count):
    with open(path, "rb") as file:
        original = file.read()
    # Most of a core is zeros that nothing reads.
    places = [place for place in range(0, len(original), 4) if any(original[place:place + 4])]
    random.seed(seed)
    for index in range(int(count)):
        with open(f"mutant-{index}", "wb") as file:
            file.write(mutant(original, places))


main(*sys.argv[1:])
