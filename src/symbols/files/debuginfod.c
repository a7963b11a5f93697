/* The debuginfod client, with a bound on every wait. */
#include "symbols/files/debuginfod.h"

#include "base/duration.h"
#include "base/file.h"
#include "base/library.h"
#include "symbols/files/debuginfod_tool.h"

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
	debuginfod_client *client;
	uint64_t deadline, patience, last_heard;
	long received;
	bool cancelled, has_given_up;
};

#ifdef STATIC_LINK
/* The library would bring curl and TLS with it. */
static struct error *ask(struct debuginfod *self, const struct build_id *id, bool program,
			 char **path)
{
	return debuginfod_tool_fetch(program ? "executable" : "debuginfo", id, self->patience,
				     self->deadline, path);
}
#else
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

static struct error *start_client(struct debuginfod *self)
{
	struct error *err = LIBRARY_LOAD(DEBUGINFOD_SONAME, DEBUGINFOD_FUNCTIONS, &self->api);

	if (err)
		return err;
	self->client = self->api.debuginfod_begin();
	if (!self->client)
		return error_from_errno(ENOMEM, "starting the client");
	self->api.debuginfod_set_progressfn(self->client, should_cancel);
	return NULL;
}

/* Leaves *path alone if no server has the file. */
static struct error *ask(struct debuginfod *self, const struct build_id *id, bool program,
			 char **path)
{
	struct error *err = self->client ? NULL : start_client(self);

	if (err)
		return err;
	fetching = self;
	self->last_heard = clock_now();
	self->received = 0;

	SCOPED(fd_drop)
	int fd = (program ? self->api.debuginfod_find_executable
			  : self->api.debuginfod_find_debuginfo)(self->client, id->bytes, id->size,
								 path);

	if (fd >= 0 || (fd == -ENOENT && !self->cancelled))
		return NULL;
	return error_new(ERROR_OS, "%s", self->cancelled ? "no answer in time" : strerror(-fd));
}
#endif

static struct debuginfod *debuginfod_new(struct warnings *warnings)
{
	struct debuginfod *self = xcalloc(1, sizeof(*self));
	const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR);
	const char *timeout = getenv(DEBUGINFOD_TIMEOUT_ENV_VAR);

	self->has_given_up = !urls || !*urls;
	if (self->has_given_up)
		warnings_add(warnings, WARNING_DEBUGINFOD,
			     "--debuginfod has no server to ask; set DEBUGINFOD_URLS");
	if (!timeout || !duration_parse(timeout, &self->patience) || !self->patience)
		self->patience = SILENCE_DEFAULT;
	return self;
}

/* Where the client keeps its cache, as debuginfod-client-config(7) says. */
static char *cache_path(void)
{
	const char *home = getenv("HOME") ?: "/", *xdg = getenv("XDG_CACHE_HOME");
	SCOPED(memory_drop) char *older = concat(home, "/.debuginfod_client_cache", NULL);

	if (getenv(DEBUGINFOD_CACHE_PATH_ENV_VAR))
		return xstrdup(getenv(DEBUGINFOD_CACHE_PATH_ENV_VAR));
	if (access(older, F_OK) == 0)
		return TAKE(older);
	return xdg && *xdg ? concat(xdg, "/debuginfod_client", NULL)
			   : concat(home, "/.cache/debuginfod_client", NULL);
}

/*
 * The client notes a miss as an empty file, and believes it for ten minutes. It does so for a busy
 * server too, and before 0.190 for a query that was cancelled, and they can't be told apart.
 */
static void forget_miss(const struct build_id *id, bool program)
{
	SCOPED(memory_drop) char *cache = cache_path();
	SCOPED(memory_drop)
	char *path = xasprintf("%s/%s/%s", cache, build_id_format(id).text,
			       program ? "executable" : "debuginfo");
	struct stat status;

	if (lstat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size == 0)
		unlink(path);
}

static struct elf_image *fetch(struct module_store *store, const struct build_id *id, bool program)
{
	if (!store->search.debuginfod || !id->size)
		return NULL;
	if (!store->debuginfod)
		store->debuginfod = debuginfod_new(store->warnings);

	struct debuginfod *self = store->debuginfod;
	SCOPED(memory_drop) char *path = NULL;

	if (self->has_given_up)
		return NULL;
	self->deadline = store->deadline;

	SCOPED(error_drop) struct error *err = ask(self, id, program, &path);
	SCOPED(image_drop) struct elf_image *image = path && !err ? image_open(NULL, path) : NULL;

	if (!path)
		forget_miss(id, program);
	/* A server that is down is waited for once, not once for each module. */
	self->has_given_up = err != NULL;
	if (err && err->code == ERROR_UNSUPPORTED)
		warnings_add(store->warnings, WARNING_DEBUGINFOD, "%s", err->message);
	else if (err)
		warnings_add(store->warnings, WARNING_DEBUGINFOD,
			     "gave up on the debuginfod server (%s): %s; check DEBUGINFOD_URLS, or "
			     "raise DEBUGINFOD_TIMEOUT and --timeout",
			     getenv(DEBUGINFOD_URLS_ENV_VAR), err->message);
	return image && build_id_equal(&image->build_id, id) ? TAKE(image) : NULL;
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
	if (debuginfod && debuginfod->client)
		debuginfod->api.debuginfod_end(debuginfod->client);
	free(debuginfod);
}
