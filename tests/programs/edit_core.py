"""Rewrites a real 64-bit core into one that is rare or hostile.

    edit_core.py IN OUT EDIT [ARGUMENT...]

EDIT names a method of Core that starts with `edit_`, with dashes for its underscores.
"""
import struct
import sys

PT_LOAD, PT_NOTE, PN_XNUM = 1, 4, 0xFFFF
NT_PRSTATUS, NT_ARM_PAC_MASK, NT_FILE = 1, 0x406, 0x46494C45
PRSTATUS_RSP = 112 + 19 * 8
PROGRAM_HEADER = struct.Struct("<IIQQQQQQ")
SECTION_HEADER = struct.Struct("<IIQQQQIIQQ")
PAGE = 4096
FAR_AWAY = 0x1000_0000_0000  # nothing is mapped here


def padded(data):
    return data + bytes(-len(data) % 4)


def note(owner, kind, contents, size=None):
    size = len(contents) if size is None else size
    return struct.pack("<III", len(owner), size, kind) + padded(owner) + padded(contents)


class Core:
    def __init__(self, data):
        self.header = bytearray(data[:64])
        self.notes, self.loads = [], []
        self.claimed_segments = None
        self.claimed_bytes = 0  # added to the last segment, but not written
        self.note_tail = b""
        self.hollow_notes = []  # the first bytes of each, and the size of the hole after them
        for index in range(struct.unpack_from("<H", data, 56)[0]):
            kind, flags, offset, address, _, saved, size, _ = PROGRAM_HEADER.unpack_from(
                data, 64 + index * PROGRAM_HEADER.size)
            if kind == PT_LOAD:
                self.loads.append((address, size, flags, data[offset:offset + saved]))
            elif kind == PT_NOTE:
                self.read_notes(data[offset:offset + saved])

    def read_notes(self, data):
        while data:
            owner_size, size, kind = struct.unpack_from("<III", data)
            start = 12 + owner_size + -owner_size % 4
            self.notes.append((data[12:12 + owner_size], kind, data[start:start + size]))
            data = data[start + size + -size % 4:]

    def write(self, out):
        """Lays the file out as the kernel does."""
        notes = b"".join(note(*each) for each in self.notes) + self.note_tail
        notes_size = len(notes) + sum(len(start) + hole for start, hole in self.hollow_notes)
        count = 1 + len(self.loads)
        offset = 64 + count * PROGRAM_HEADER.size
        out.seek(64)
        out.write(PROGRAM_HEADER.pack(PT_NOTE, 0, offset, 0, 0, notes_size, 0, 4))
        offset += notes_size
        for load in self.loads:
            address, size, flags, contents = load
            more = self.claimed_bytes if load is self.loads[-1] else 0
            out.write(PROGRAM_HEADER.pack(PT_LOAD, flags, offset, address, 0,
                                          len(contents) + more, size + more, PAGE))
            offset += len(contents)
        out.write(notes)
        for start, hole in self.hollow_notes:
            out.write(start)
            out.seek(hole, 1)
        out.writelines(load[3] for load in self.loads)
        count = self.claimed_segments or count
        struct.pack_into("<H", self.header, 56, min(count, PN_XNUM))
        if count >= PN_XNUM:
            struct.pack_into("<Q", self.header, 40, offset)
            struct.pack_into("<HH", self.header, 58, SECTION_HEADER.size, 1)
            out.write(SECTION_HEADER.pack(0, 0, 0, 0, 0, 0, 0, count, 0, 0))
        out.seek(0)
        out.write(self.header)

    def files(self):
        contents = next(each[2] for each in self.notes if each[1] == NT_FILE)
        count = struct.unpack_from("<Q", contents)[0]
        ranges = struct.iter_unpack("<QQQ", contents[16:16 + 24 * count])
        return list(zip(ranges, contents[16 + 24 * count:].split(b"\0")))

    def set_files(self, files):
        self.edit_drop_file_note()
        self.notes.append((b"CORE\0", NT_FILE, struct.pack("<QQ", len(files), PAGE)
                           + b"".join(struct.pack("<QQQ", *where) for where, _ in files)
                           + b"".join(path + b"\0" for _, path in files)))

    def edit_drop_file_note(self):
        self.notes = [each for each in self.notes if each[1] != NT_FILE]

    def edit_drop_zeros(self):
        """Leaves out the zeros that start and end each segment."""
        for index, (address, size, flags, contents) in enumerate(self.loads):
            skip = (len(contents) - len(contents.lstrip(b"\0"))) // PAGE * PAGE
            kept = contents[skip:len(contents.rstrip(b"\0")) + 64]
            self.loads[index] = (address + skip, size - skip, flags, kept)

    def edit_lose_page(self, page):
        """Cuts the saved bytes of a segment off at that address."""
        self.loads = [(address, size, flags, contents[:int(page) - address]
                       if address <= int(page) < address + size else contents)
                      for address, size, flags, contents in self.loads]

    def edit_rename_files(self, path):
        self.set_files([(where, path.encode()) for where, _ in self.files()])

    def edit_add_segments(self, count):
        """In descending order, and before the real ones, so that those lie past PN_XNUM."""
        self.loads[:0] = [(FAR_AWAY - 2 * PAGE * i, PAGE, 4, b"") for i in range(int(count))]

    def edit_add_files(self, count):
        self.set_files(self.files() + [
            ((FAR_AWAY - 2 * PAGE * i, FAR_AWAY - 2 * PAGE * i + PAGE, 0), b"/absent/%d" % i)
            for i in range(int(count))])

    def edit_add_threads(self, count):
        owner, kind, status = [each for each in self.notes if each[1] == NT_PRSTATUS][-1]
        self.notes += [(owner, kind, status[:32] + struct.pack("<I", 5_000_000 + i) + status[36:])
                       for i in range(int(count))]

    def edit_deepen_stack(self, size):
        """Moves the last x86-64 thread, in a leaf, to a stack that is all its return address."""
        index = max(i for i, each in enumerate(self.notes) if each[1] == NT_PRSTATUS)
        owner, kind, status = self.notes[index]
        sp = struct.unpack_from("<Q", status, PRSTATUS_RSP)[0]
        word = next(contents[sp - address:][:8] for address, length, _, contents in self.loads
                    if address <= sp < address + length)
        self.loads.append((FAR_AWAY, int(size), 6, word * (int(size) // 8)))
        status = bytearray(status)
        struct.pack_into("<Q", status, PRSTATUS_RSP, FAR_AWAY)
        self.notes[index] = (owner, kind, bytes(status))

    def edit_add_signature_mask(self, mask):
        self.notes.append((b"LINUX\0", NT_ARM_PAC_MASK, struct.pack("<QQ", 0, int(mask, 0))))

    def edit_add_empty_notes(self, count):
        self.note_tail = note(b"X\0", 0, b"") * int(count)

    def edit_add_hollow_notes(self, count, size, mappings=0):
        """Lists of mapped files that are zeros after their count of mappings."""
        start = note(b"CORE\0", NT_FILE, struct.pack("<Q", int(mappings)), int(size))
        self.hollow_notes = [(start, int(size) - 8)] * int(count)

    def edit_claim_segments(self, count):
        self.claimed_segments = int(count)

    def edit_claim_bytes(self, size):
        self.claimed_bytes = int(size)

    def edit_set_dump_version(self, version):
        owner, kind, contents = self.notes[0]
        self.notes[0] = (owner, kind, struct.pack("<I", int(version)) + contents[4:])

    def edit_extend_dump_notes(self):
        """As a later release might: a field more in each note, and a new type of note."""
        self.notes = [(owner, kind, contents + (b"more" if owner == b"SONDE\0" else b""))
                      for owner, kind, contents in self.notes]
        self.notes.append((b"SONDE\0", 0x534E44FF, b"unheard of"))


def main(source, destination, edit, *arguments):
    with open(source, "rb") as file:
        core = Core(file.read())
    getattr(core, "edit_" + edit.replace("-", "_"))(*arguments)
    with open(destination, "wb") as file:
        core.write(file)


main(*sys.argv[1:])
