/* The table of landmarks, and finding them by name or by address. */
#include "analysis/landmark.h"

#include <elf.h>
#include <fnmatch.h>

/* clang-format off */
#define WAITS(name, wait_kind) { .pattern = (name), .role = LANDMARK_WAIT, .kind = (wait_kind) }
#define LOCKS(name, wait_kind) \
	{ .pattern = (name), .role = LANDMARK_PRIVATE_LOCK, .kind = (wait_kind) }
#define LOOP(name, owner, own_prefix) \
	{ .pattern = (name), .role = LANDMARK_LOOP, .library = (owner), .prefix = (own_prefix) }
#define DISPATCH(name, owner) { .pattern = (name), .role = LANDMARK_DISPATCH, .library = (owner) }
#define ERRAND(name, words) { .pattern = (name), .role = LANDMARK_ERRAND, .purpose = (words) }
#define PARK(name) { .pattern = (name), .role = LANDMARK_PARK, .kind = WAIT_FUTEX }
#define PLAIN(name, its_role) { .pattern = (name), .role = (its_role) }
/* clang-format on */

/* Names are matched less their leading underscores and the prefixes of glibc's aliases. */
static const struct landmark plain_names[] = {
	WAITS("pthread_mutex_*lock*", WAIT_MUTEX),
	WAITS("pthread_rwlock_*rdlock*", WAIT_RWLOCK),
	WAITS("pthread_rwlock_*wrlock*", WAIT_RWLOCK),
	WAITS("pthread_cond_*wait*", WAIT_CONDVAR),
	WAITS("pthread_barrier_wait", WAIT_BARRIER),
	WAITS("pthread_*join*", WAIT_JOIN),
	WAITS("pthread_once*", WAIT_FUTEX),
	WAITS("sem_*wait*", WAIT_SEMAPHORE),
	WAITS("semop", WAIT_SEMAPHORE),
	WAITS("semtimedop", WAIT_SEMAPHORE),
	WAITS("cxa_guard_acquire", WAIT_FUTEX),
	LOCKS("lll_lock_wait_private", WAIT_MUTEX),
	LOCKS("lockfile", WAIT_MUTEX),
	LOCKS("std::sys*Mutex*lock_contended*", WAIT_MUTEX),
	LOCKS("std::sys*RwLock*_contended*", WAIT_RWLOCK),
	LOCKS("std::sys*Condvar*wait*", WAIT_CONDVAR),
	LOCKS("g_mutex_lock*", WAIT_MUTEX),
	LOCKS("g_cond_wait*", WAIT_CONDVAR),
	LOCKS("QBasicMutex::lockInternal", WAIT_MUTEX),
	PARK("std::thread::*park*"),
	PARK("runtime.futexsleep"),
	PLAIN("syscall", LANDMARK_GATEWAY),

	WAITS("poll", WAIT_POLL),
	WAITS("ppoll", WAIT_POLL),
	WAITS("select", WAIT_POLL),
	WAITS("pselect", WAIT_POLL),
	WAITS("epoll_wait", WAIT_POLL),
	WAITS("epoll_pwait*", WAIT_POLL),
	WAITS("io_uring_enter", WAIT_POLL),
	WAITS("runtime.netpoll", WAIT_POLL),
	WAITS("accept", WAIT_ACCEPT),
	WAITS("accept4", WAIT_ACCEPT),
	WAITS("nanosleep", WAIT_SLEEP),
	WAITS("clock_nanosleep*", WAIT_SLEEP),
	WAITS("runtime.usleep", WAIT_SLEEP),
	WAITS("pause", WAIT_SIGNAL),
	WAITS("sigsuspend", WAIT_SIGNAL),
	WAITS("sigtimedwait", WAIT_SIGNAL),
	WAITS("wait4", WAIT_CHILD),
	WAITS("waitid", WAIT_CHILD),
	WAITS("waitpid", WAIT_CHILD),
	WAITS("flock", WAIT_FILE_LOCK),
	WAITS("fcntl_setlk", WAIT_FILE_LOCK),
	WAITS("recv", WAIT_SOCKET),
	WAITS("recvfrom", WAIT_SOCKET),
	WAITS("recvmsg", WAIT_SOCKET),
	WAITS("send", WAIT_SOCKET),
	WAITS("sendto", WAIT_SOCKET),
	WAITS("sendmsg", WAIT_SOCKET),
	WAITS("connect", WAIT_SOCKET),
	WAITS("fsync", WAIT_FILE),
	WAITS("fdatasync", WAIT_FILE),
	WAITS("read", WAIT_OTHER),
	WAITS("write", WAIT_OTHER),
	/* The kernel's own, as a perf.data shows them. */
	WAITS("pipe_read", WAIT_PIPE),
	WAITS("pipe_write", WAIT_PIPE),
	WAITS("anon_pipe_*", WAIT_PIPE),
	WAITS("sock_*_iter", WAIT_SOCKET),
	WAITS("io_schedule*", WAIT_FILE),
	WAITS("do_epoll_wait", WAIT_POLL),
	WAITS("do_sys_poll", WAIT_POLL),
	WAITS("do_select", WAIT_POLL),
	WAITS("do_nanosleep", WAIT_SLEEP),
	WAITS("do_wait", WAIT_CHILD),

	LOOP("uv_run", "libuv", "uv_"),
	LOOP("event_base_loop", "libevent", "event_"),
	LOOP("ev_run", "libev", "ev_"),
	LOOP("g_main_loop_run", "GLib", "g_"),
	LOOP("g_main_context_iterat*", "GLib", "g_"),
	LOOP("QEventLoop::exec", "Qt", "QEvent"),
	LOOP("QEventLoop::processEvents", "Qt", "QEvent"),
	LOOP("QCoreApplication::processEvents", "Qt", "QEvent"),
	LOOP("sd_event_run", "sd-event", "sd_event"),
	LOOP("aeMain", "Redis", "ae"),
	LOOP("aeProcessEvents", "Redis", "ae"),
	LOOP("ngx_process_events_and_timers", "nginx", "ngx_"),
	DISPATCH("g_main_context_dispatch*", "GLib"),
	DISPATCH("QCoreApplication::notifyInternal*", "Qt"),
	DISPATCH("ev_invoke_pending", "libev"),
	DISPATCH("sd_event_dispatch", "sd-event"),
	DISPATCH("Handle._run", "asyncio"),
	DISPATCH("io.netty.*.processSelectedKey", "Netty"),
	DISPATCH("io.netty.*.runAllTasks", "Netty"),

	ERRAND("ProcSleep", "a PostgreSQL lock (see pg_blocking_pids)"),
	ERRAND("LWLock*", "a PostgreSQL lightweight lock"),
	ERRAND("LockBufferForCleanup", "a PostgreSQL buffer pin"),
	ERRAND("SyncRepWaitForLSN", "a PostgreSQL standby"),
	ERRAND("PQgetResult", "a reply from PostgreSQL"),
	ERRAND("curl_easy_perform", "a libcurl transfer"),
	ERRAND("res_context_*", "a DNS reply"),
	ERRAND("SocketIO.readinto", NULL),
	ERRAND("sun.nio.ch.NioSocketImpl.read", NULL),
	ERRAND("sun.nio.ch.NioSocketImpl.write", NULL),

	PLAIN("raise", LANDMARK_RAISE),
	PLAIN("gsignal", LANDMARK_RAISE),
	PLAIN("abort", LANDMARK_ABORT),
	PLAIN("assert_fail*", LANDMARK_ASSERT),
	PLAIN("assert_perror_fail", LANDMARK_ASSERT),
	PLAIN("std::terminate", LANDMARK_TERMINATE),
	PLAIN("cxa_throw", LANDMARK_TERMINATE),
	PLAIN("cxa_rethrow", LANDMARK_TERMINATE),
};

/* Apart, since most of a large program's symbols are mangled and need only these few tests. */
static const struct landmark mangled_names[] = {
	LOCKS("_ZN3std3sys*Mutex*lock_contended*", WAIT_MUTEX),
	LOCKS("_ZN3std3sys*RwLock*_contended*", WAIT_RWLOCK),
	LOCKS("_ZN3std3sys*Condvar*wait*", WAIT_CONDVAR),
	LOCKS("_RN*3std3sys*Mutex*lock_contended*", WAIT_MUTEX),
	LOCKS("_RN*3std3sys*RwLock*_contended*", WAIT_RWLOCK),
	LOCKS("_RN*3std3sys*Condvar*wait*", WAIT_CONDVAR),
	LOCKS("_ZN11QBasicMutex12lockInternal*", WAIT_MUTEX),
	PARK("_ZN3std6thread*park*"),
	LOOP("_ZN10QEventLoop4exec*", "Qt", "QEvent"),
	LOOP("_ZN10QEventLoop13processEvents*", "Qt", "QEvent"),
	LOOP("_ZN16QCoreApplication13processEvents*", "Qt", "QEvent"),
	DISPATCH("_ZN16QCoreApplication15notifyInternal*", "Qt"),
	PLAIN("_ZSt9terminatev", LANDMARK_TERMINATE),
};

struct landmark_range {
	uint64_t start, end;
	const struct landmark *landmark;
};

struct landmark_ranges {
	struct landmark_range *items;
	size_t count, capacity;
};

/* A parameter list, a version or a clone's suffix may follow. Most names fail before any star. */
static bool matches(const char *pattern, const char *name)
{
	while (*pattern && *pattern == *name)
		pattern++, name++;
	if (*pattern == '*')
		return fnmatch(pattern, name, 0) == 0;
	return !*pattern && strchr("(@.", *name);
}

static const char *without_alias_prefixes(const char *name)
{
	static const char *const prefixes[] = { "GI_", "libc_", "new_" };

	name += *name == '<'; /* Rust's "<Type>::method" */
	for (size_t i = 0; i < ARRAY_SIZE(prefixes) && *name == '_'; i++) {
		const char *bare = name + strspn(name, "_");
		size_t length = strlen(prefixes[i]);

		if (strncmp(bare, prefixes[i], length) == 0)
			name = bare + length;
	}
	return name + strspn(name, "_");
}

const struct landmark *landmark_named(const char *name)
{
	if (!name)
		return NULL;
	bool mangled = name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
	const struct landmark *table = mangled ? mangled_names : plain_names;
	size_t count = mangled ? ARRAY_SIZE(mangled_names) : ARRAY_SIZE(plain_names);

	if (!mangled)
		name = without_alias_prefixes(name);
	for (size_t i = 0; i < count; i++)
		if (table[i].pattern[0] == name[0] && matches(table[i].pattern, name))
			return &table[i];
	return NULL;
}

static bool add_range(void *context, const struct symbol *symbol)
{
	struct landmark_ranges *ranges = context;
	const struct landmark *landmark =
		symbol->type == STT_FUNC ? landmark_named(symbol->name) : NULL;

	if (landmark)
		vector_push(ranges,
			    (struct landmark_range){ symbol->address,
						     symbol->address + symbol->size, landmark });
	return true;
}

static int compare_starts(const void *a, const void *b)
{
	return COMPARE(((const struct landmark_range *)a)->start,
		       ((const struct landmark_range *)b)->start);
}

static const struct landmark *landmark_by_address(struct landmarks *landmarks,
						  const struct frame *frame)
{
	bool added;
	struct landmark_ranges *ranges = map_obtain_u64(
		&landmarks->modules, (uintptr_t)frame->module, sizeof(*ranges), &added);

	if (added) {
		module_each_anchor(frame->module, add_range, ranges);
		vector_sort(ranges, compare_starts);
	}
	uint64_t offset = frame_lookup_offset(frame);
	const struct landmark_range *range = vector_floor(ranges, start, offset);

	return range && offset < range->end ? range->landmark : NULL;
}

/* A program's own function, or a script's, may well be called "accept" or "abort". */
static bool can_be(const struct landmark *landmark, const struct location *location)
{
	return location->language == LANGUAGE_NATIVE || landmark->role == LANDMARK_DISPATCH ||
	       landmark->role == LANDMARK_ERRAND;
}

static const struct landmark *landmark_by_name(const struct location *location)
{
	for (; location; location = location->caller) {
		const struct landmark *landmark = landmark_named(location->function);

		if (landmark && can_be(landmark, location))
			return landmark;
	}
	return NULL;
}

const struct landmark *landmark_at(struct landmarks *landmarks, const struct frame *frame)
{
	if (!landmarks)
		return landmark_by_name(frame->location);
	if (!frame_function(frame))
		return frame->module ? landmark_by_address(landmarks, frame) : NULL;
	bool added;
	const struct landmark **known = map_obtain_u64(
		&landmarks->frames, (uintptr_t)frame->location, sizeof(*known), &added);

	if (added)
		*known = landmark_by_name(frame->location);
	return *known;
}

void landmarks_release(struct landmarks *landmarks)
{
	map_each(struct landmark_ranges, ranges, &landmarks->modules)
		vector_free(ranges);
	map_free(&landmarks->modules);
	map_free(&landmarks->frames);
}

const char *module_file_name(const struct module *module)
{
	return module ? lbasename(module_path(module) ?: "") : "";
}

enum libc_flavour libc_flavour(const struct module *module)
{
	static const char *const glibc[] = { "libc.so.6", "libc-2.", "libpthread", "ld-linux",
					     "ld-2." };
	const char *name = module_file_name(module);

	/* Debian's ld-musl is a link to a file that is just called libc.so. */
	if (strstr(name, "musl") || strcmp(name, "libc.so") == 0)
		return LIBC_MUSL;
	for (size_t i = 0; i < ARRAY_SIZE(glibc); i++)
		if (strncmp(name, glibc[i], strlen(glibc[i])) == 0)
			return LIBC_GLIBC;
	return LIBC_NONE;
}
