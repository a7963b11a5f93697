"""Loaded into gdb, to print every number that it finds in the variables of every frame.

Each line is "MOMENT/THREAD/FRAME/INLINE-LEVEL/PATH VALUE", as from `our_values` in variables.bash.
"""
import gdb

NUMBERS = (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR, gdb.TYPE_CODE_ENUM, gdb.TYPE_CODE_BOOL)


def show(path, value, depth):
    kind = value.type.strip_typedefs()
    try:
        if kind.code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
            show(path, value.referenced_value(), depth)
        elif kind.code in (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION) and depth < 3:
            for field in kind.fields():
                if field.name and hasattr(field, "bitpos"):
                    show(f"{path}.{field.name}", value[field], depth + 1)
        elif kind.code == gdb.TYPE_CODE_ARRAY and depth < 3:
            for index in range(min(kind.range()[1] + 1, 20)):
                show(f"{path}.{index}", value[index], depth + 1)
        elif value.is_optimized_out or "synthetic" in value.format_string(max_depth=0):
            return
        elif kind.code == gdb.TYPE_CODE_PTR:
            print(path, hex(int(value)), sep="\t")
        elif kind.code == gdb.TYPE_CODE_FLT:
            print(path, float(value), sep="\t")
        elif kind.code in NUMBERS:
            print(path, int(value), sep="\t")
    except gdb.error:
        pass


def show_frame(prefix, frame):
    seen = set()
    try:
        block = frame.block()
    except RuntimeError:
        return
    while block:
        for symbol in block:
            if (symbol.is_variable or symbol.is_argument or symbol.is_constant) and symbol.name not in seen:
                seen.add(symbol.name)
                try:
                    show(f"{prefix}/{symbol.name}", symbol.value(frame), 0)
                except gdb.error:
                    pass
        block = None if block.function else block.superblock


def show_thread(prefix):
    frame, number, chain = gdb.newest_frame(), 0, []
    while frame:
        chain.append(frame)
        if frame.type() == gdb.TAILCALL_FRAME:
            chain = []
        elif frame.type() != gdb.INLINE_FRAME:
            for level, each in enumerate(reversed(chain)):
                show_frame(f"{prefix}/{number}/{level}", each)
            number, chain = number + 1, []
        frame = frame.older()


def show_values(moment):
    for thread in gdb.selected_inferior().threads():
        thread.switch()
        show_thread(f"{moment}/{thread.ptid[1]}")


def step_and_show(stride):
    """Steps the selected thread until a signal comes, with a core for each moment that is shown."""
    signals = []
    gdb.events.stop.connect(lambda event: signals.extend([event] * isinstance(event, gdb.SignalEvent)))
    gdb.execute("set scheduler-locking on")
    for moment in range(1000):
        gdb.execute(f"gcore step-{moment:03}.core", to_string=True)
        show_thread(f"{moment}/{gdb.selected_thread().ptid[1]}")
        if signals:
            break
        gdb.execute(f"stepi {stride}", to_string=True)


gdb.execute("set backtrace past-main on")
