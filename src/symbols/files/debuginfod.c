/* The debuginfod client, with a bound on every wait. */
#include "symbols/files/debuginfod.h"

#include "base/duration.h"
#include "base/file.h"
#include "base/library.h"
#include "config.h"

#include <elfutils/debuginfod.h>
#include <errno.h>

/* How long a server may send nothing, unless DEBUGINFOD_TIMEOUT says otherwise. */
#define SILENCE_DEFAULT (5 * NS_PER_S)

#define DEBUGINFOD_FUNCTIONS(F)       \
	F(debuginfod_begin)           \
	F(debuginfod_end)             \
	F(debuginfod_find_debuginfo)  \
	F(debuginfod_find_executable) \
	F(debuginfod_set_progressfn)

struct debuginfod {
	struct {
		DEBUGINFOD_FUNCTIONS(LIBRARY_POINTER)
	} api;
	debuginfod_client *client; /* NULL once the servers have failed us */
	uint64_t deadline, patience, last_heard;
	long received;
	bool cancelled;
};

/* The library is loaded late, so its callback cannot call debuginfod_get_user_data to find us. */
static _Thread_local struct debuginfod *fetching;

static int should_cancel(debuginfod_client *client UNUSED, long received, long total)
{
	if (total > 0 && received != fetching->received) {
		fetching->received = received;
		fetching->last_heard = clock_now();
	}
	fetching->cancelled = deadline_passed(fetching->deadline) ||
			      clock_now() - fetching->last_heard > fetching->patience;
	return fetching->cancelled;
}

static struct debuginfod *start_client(struct warnings *warnings)
{
	static const char *const names[] = { DEBUGINFOD_FUNCTIONS(LIBRARY_NAME) NULL };
	struct debuginfod *debuginfod = xcalloc(1, sizeof(*debuginfod));
	const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR);
	const char *timeout = getenv(DEBUGINFOD_TIMEOUT_ENV_VAR);

	if (!urls || !*urls) {
		warnings_add(warnings, WARNING_DEBUGINFOD,
			     "--debuginfod has no server to ask; set DEBUGINFOD_URLS");
		return debuginfod;
	}

	SCOPED(error_drop)
	struct error *err = library_load(DEBUGINFOD_SONAME, names, &debuginfod->api);

	if (err) {
		warnings_add(warnings, WARNING_DEBUGINFOD, "%s", err->message);
		return debuginfod;
	}
	if (!timeout || !duration_parse(timeout, &debuginfod->patience) || !debuginfod->patience)
		debuginfod->patience = SILENCE_DEFAULT;
	debuginfod->client = debuginfod->api.debuginfod_begin();
	if (debuginfod->client)
		debuginfod->api.debuginfod_set_progressfn(debuginfod->client, should_cancel);
	return debuginfod;
}

static void stop_client(struct debuginfod *debuginfod)
{
	if (debuginfod->client)
		debuginfod->api.debuginfod_end(TAKE(debuginfod->client));
}

static struct elf_image *fetch(struct module_store *store, const struct build_id *id, bool program)
{
	if (!store->search.debuginfod || !id->size)
		return NULL;
	if (!store->debuginfod)
		store->debuginfod = start_client(store->warnings);

	struct debuginfod *self = fetching = store->debuginfod;
	SCOPED(memory_drop) char *path = NULL;

	if (!self->client)
		return NULL;
	self->deadline = store->deadline;
	self->last_heard = clock_now();
	self->received = 0;

	SCOPED(fd_drop)
	int fd = (program ? self->api.debuginfod_find_executable
			  : self->api.debuginfod_find_debuginfo)(self->client, id->bytes, id->size,
								 &path);

	if (fd >= 0) {
		SCOPED(image_drop) struct elf_image *image = image_open(NULL, path);

		return image && build_id_equal(&image->build_id, id) ? TAKE(image) : NULL;
	}
	/* A server that is down is waited for once, not once for each module. */
	if (self->cancelled || fd != -ENOENT) {
		warnings_add(store->warnings, WARNING_DEBUGINFOD,
			     "gave up on the debuginfod server (%s): %s; check DEBUGINFOD_URLS, or "
			     "raise DEBUGINFOD_TIMEOUT and --timeout",
			     getenv(DEBUGINFOD_URLS_ENV_VAR),
			     self->cancelled ? "no answer in time" : strerror(-fd));
		stop_client(self);
	}
	return NULL;
}

struct elf_image *debuginfod_fetch_program(struct module_store *store, const struct build_id *id)
{
	return fetch(store, id, true);
}

struct elf_image *debuginfod_fetch_debug(struct module_store *store, const struct build_id *id)
{
	return fetch(store, id, false);
}

void debuginfod_free(struct debuginfod *debuginfod)
{
	if (debuginfod)
		stop_client(debuginfod);
	free(debuginfod);
}
