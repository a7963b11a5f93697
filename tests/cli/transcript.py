"""transcript.py SHOWN PRINTED [SHOWN-PID=PID]: whether the output in PRINTED is what the manual shows.

Addresses, times and shares may differ, and so may the frame numbers and lines of other people's code.
An id may differ too, but must stand for the same one throughout. Rows that are sorted by id or by
time may come in any order, but each keeps its frames, in their order.
"""
import os
import re
import sys

PROGRAMS = os.path.join(os.path.dirname(__file__), "..", "programs")
OWN_FILES = {name for _, _, names in os.walk(PROGRAMS) for name in names}

AMOUNT = r"[-+]?(?:[\d.]+(?:[num]?s|[mh%]| [KM]iB))+"
VARYING = [
    (r"\d{4}-\d\d-\d\d [\d:.]+", None),
    (r"0x[0-9a-f]{4,}", r"0x[0-9a-f]+"),
    (r"[0-9a-f]{40}", None),
    (r"#\d+", None),
    (r"\.\.\. \d+ ", None),
    (r"(?<= )/tmp/demo/", r"/\S+/"),
    (rf"(?<![\w.]){AMOUNT}(?!\w)", rf"(?:{AMOUNT}|0|-)~?"),
    (r" +|\t", r"[ \t]+"),
]
TOKEN = re.compile("|".join(f"({shown})" for shown, _ in VARYING)
                   + r"|(?P<place>[\w.-]+\.\w+):\d+|(?P<id>\b\d{4,}\b|(?<=goroutine )\d+)|.")
FRAME = re.compile(r" +#\d| {8,}[A-Za-z_\[.]| +\.\.\.$")


def rows(path):
    """Each line, joined with the frames under it."""
    found = []
    with open(path, encoding="utf-8") as lines:
        for line in filter(None, map(str.rstrip, lines)):
            # A wait's age is told only once it is some seconds old.
            line = re.sub(rf", {AMOUNT} so far", "", line)
            if found and FRAME.match(line):
                found[-1] += line + "\n"
            else:
                found.append(line + "\n")
    return found


def token_pattern(token, ids):
    if token["id"]:
        ids.append(token["id"])
        return r"(\d+)"
    if token["place"] and token["place"] not in OWN_FILES:
        return re.escape(token["place"]) + r":\d+"
    for (shown, printed), text in zip(VARYING, token.groups()):
        if text:
            return printed or shown
    return re.escape(token[0])


def row_pattern(row):
    """The regular expression, and the id that each of its groups stands for."""
    pattern, ids = "", []
    for line in map(str.strip, row.splitlines()):
        if line == "...":
            pattern += r"(?:.*\n)*"
            continue
        head = line.removesuffix(" ...")
        pattern += " *" + "".join(token_pattern(token, ids) for token in TOKEN.finditer(head))
        pattern += r"\n" if head == line else r".*\n"
    return re.compile(pattern), ids


def pair_off(shown, printed, known, is_whole):
    """Whether each shown row has a printed one of its own."""
    if not shown:
        return not (is_whole and printed)
    pattern, ids = row_pattern(shown[0])
    for i, row in enumerate(printed):
        match, now = pattern.fullmatch(row), dict(known)
        if (match and all(now.setdefault(id, value) == value for id, value in zip(ids, match.groups()))
                and pair_off(shown[1:], printed[:i] + printed[i + 1:], now, is_whole)):
            return True
    return False


def main(shown_path, printed_path, *pids):
    everything, printed = rows(shown_path), rows(printed_path)
    shown = [row for row in everything if row != "...\n"]
    if shown and pair_off(shown, printed, dict(pid.split("=") for pid in pids), shown == everything):
        return None
    absent = "".join(row for row in shown if not pair_off([row], printed, {}, False))
    return f"the manual shows:\n{absent or ''.join(everything)}\nbut this was printed:\n{''.join(printed)}"


sys.exit(main(*sys.argv[1:]))
