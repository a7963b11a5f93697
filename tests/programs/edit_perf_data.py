"""edit_perf_data.py EDIT [ARGUMENT...]: copies a pipe-mode perf.data from stdin to stdout, changed.

unknown              puts records of kinds that don't exist among the samples
lost COUNT           says that so many records were lost
branches RUN...      gives the samples these branch records in turn. A RUN is FROM:TO:CYCLES for
                     each branch, newest first, joined by commas.
"""
import itertools
import struct
import sys

LOST, SAMPLE, ATTR = 2, 9, 64
SAMPLE_BRANCH_STACK, BRANCH_USER_ANY = 1 << 11, 1 | 1 << 3
SAMPLE_TYPE_AT, BRANCH_TYPE_AT = 24, 72
IP_SIZE, TID_AND_TIME_SIZE = 8, 16


def records(data):
    while data:
        kind, misc, size = struct.unpack_from("<IHH", data)
        yield kind, misc, bytearray(data[8:size])
        data = data[size:]


def unknown(stream):
    for kind, misc, body in stream:
        if kind == SAMPLE:
            yield 60, 0, body
            yield 200, 0, b"\xff" * 24
        yield kind, misc, body


def lost(stream, count):
    for kind, misc, body in stream:
        yield kind, misc, body
        if kind == SAMPLE and count:
            yield LOST, 0, struct.pack("<QQ", 0, int(count)) + body[IP_SIZE:][:TID_AND_TIME_SIZE]
            count = None


def packed(run):
    entries = [[int(field, 0) for field in branch.split(":")] for branch in run.split(",")]
    return struct.pack("<Q", len(entries)) + b"".join(
        struct.pack("<QQQ", source, target, cycles << 4) for source, target, cycles in entries)


def branches(stream, *runs):
    turns = itertools.cycle(map(packed, runs))
    for kind, misc, body in stream:
        if kind == ATTR:
            body[SAMPLE_TYPE_AT + 1] |= SAMPLE_BRANCH_STACK >> 8
            body[BRANCH_TYPE_AT] = BRANCH_USER_ANY
        yield kind, misc, body + next(turns) if kind == SAMPLE else body


def main(edit, *arguments):
    data, out = memoryview(sys.stdin.buffer.read()), sys.stdout.buffer
    edits = {"unknown": unknown, "lost": lost, "branches": branches}
    out.write(data[:16])
    for kind, misc, body in edits[edit](records(data[16:]), *arguments):
        out.write(struct.pack("<IHH", kind, misc, 8 + len(body)) + body)


main(*sys.argv[1:])
