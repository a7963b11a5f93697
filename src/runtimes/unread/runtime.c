/* The runtimes that sonde can recognise but not read. Each is a blind spot. */
#include "runtimes/runtime.h"

static const struct {
	const char *image; /* how the name of its program or library starts */
	const char *title;
} unread[] = {
	{ "libcoreclr.so", ".NET" }, { "libmonosgen", "Mono" }, { "mono-sgen", "Mono" },
	{ "beam.smp", "Erlang" },    { "libj9vm", "OpenJ9" },   { "libjulia", "Julia" },
	{ "libHSrts", "Haskell" },   { "libpypy", "PyPy" },
};

static void *unread_open(struct target *t)
{
	for (size_t i = 0; i < ARRAY_SIZE(unread); i++)
		if (address_space_find_image(t->space, unread[i].image))
			target_note_blind_spot(t, WARNING_UNKNOWN_RUNTIME,
					       "sonde can't read what the tasks of %s are doing, "
					       "only what its threads are",
					       unread[i].title);
	return NULL;
}

const struct runtime unread_runtime = { .name = "unread", .reads_heap = true, .open = unread_open };
