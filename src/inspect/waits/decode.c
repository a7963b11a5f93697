/* Decoding a thread's wait from its system call, or from what its runtime knows. */
#include "inspect/waits/decoder.h"

#include "base/duration.h"
#include "inspect/waits/classify.h"

#include <fcntl.h>
#include <linux/net.h>
#include <time.h>

#define SITES_MAX 65536
#define I386_F_SETLKW64 14

/* What a call's first arguments are. */
enum operand {
	OPERAND_NONE,
	OPERAND_DESCRIPTOR,
	OPERAND_PATH,
	OPERAND_PATH_AT,
	OPERAND_POLL_SET,
	OPERAND_SELECT_SETS,
	OPERAND_FUTEX,
	OPERAND_FCNTL,
};

enum time_unit { UNTIMED, MILLISECONDS, TIMESPEC, TIMEVAL, CLOCK_TIMESPEC };

#define READS(name, kind)                                             \
	{                                                             \
		name, kind, OPERAND_DESCRIPTOR, .access = ACCESS_READ \
	}
#define WRITES(name, kind)                                             \
	{                                                              \
		name, kind, OPERAND_DESCRIPTOR, .access = ACCESS_WRITE \
	}
#define TIMED(name, kind, operand, unit, argument)                                    \
	{                                                                             \
		name, kind, operand, .time_unit = (unit), .time_argument = (argument) \
	}
#define UNTIMED(name, kind, its_operand)             \
	{                                            \
		name, kind, .operand = (its_operand) \
	}

/* For WAIT_OTHER with a descriptor, what that refers to decides the kind. */
static const struct call_rule {
	const char *name; /* less any _time64 */
	enum wait_kind kind;
	enum operand operand;
	enum wait_access access;
	enum time_unit time_unit;
	uint8_t time_argument;
} call_rules[] = {
	UNTIMED("futex", WAIT_FUTEX, OPERAND_FUTEX),
	UNTIMED("futex_waitv", WAIT_FUTEX, OPERAND_NONE),
	READS("read", WAIT_OTHER),
	READS("readv", WAIT_OTHER),
	READS("pread64", WAIT_FILE),
	READS("preadv", WAIT_FILE),
	READS("preadv2", WAIT_OTHER),
	READS("getdents64", WAIT_FILE),
	READS("recv", WAIT_SOCKET),
	READS("recvfrom", WAIT_SOCKET),
	READS("recvmsg", WAIT_SOCKET),
	READS("recvmmsg", WAIT_SOCKET),
	WRITES("write", WAIT_OTHER),
	WRITES("writev", WAIT_OTHER),
	WRITES("pwrite64", WAIT_FILE),
	WRITES("pwritev", WAIT_FILE),
	WRITES("pwritev2", WAIT_OTHER),
	WRITES("sendfile", WAIT_OTHER),
	WRITES("sendfile64", WAIT_OTHER),
	WRITES("fsync", WAIT_FILE),
	WRITES("fdatasync", WAIT_FILE),
	WRITES("syncfs", WAIT_FILE),
	WRITES("sync_file_range", WAIT_FILE),
	WRITES("fallocate", WAIT_FILE),
	WRITES("send", WAIT_SOCKET),
	WRITES("sendto", WAIT_SOCKET),
	WRITES("sendmsg", WAIT_SOCKET),
	WRITES("sendmmsg", WAIT_SOCKET),
	{ "connect", WAIT_SOCKET, OPERAND_DESCRIPTOR, .access = ACCESS_CONNECT },
	{ "open", WAIT_FILE, OPERAND_PATH, .access = ACCESS_OPEN },
	{ "openat", WAIT_FILE, OPERAND_PATH_AT, .access = ACCESS_OPEN },
	{ "openat2", WAIT_FILE, OPERAND_PATH_AT, .access = ACCESS_OPEN },
	UNTIMED("newfstatat", WAIT_FILE, OPERAND_PATH_AT),
	UNTIMED("statx", WAIT_FILE, OPERAND_PATH_AT),
	UNTIMED("sync", WAIT_FILE, OPERAND_NONE),
	UNTIMED("msync", WAIT_FILE, OPERAND_NONE),
	UNTIMED("splice", WAIT_OTHER, OPERAND_NONE),
	UNTIMED("msgsnd", WAIT_OTHER, OPERAND_NONE),
	UNTIMED("accept", WAIT_ACCEPT, OPERAND_DESCRIPTOR),
	UNTIMED("accept4", WAIT_ACCEPT, OPERAND_DESCRIPTOR),
	UNTIMED("flock", WAIT_FILE_LOCK, OPERAND_DESCRIPTOR),
	UNTIMED("fcntl", WAIT_FILE_LOCK, OPERAND_FCNTL),
	UNTIMED("fcntl64", WAIT_FILE_LOCK, OPERAND_FCNTL),
	TIMED("poll", WAIT_POLL, OPERAND_POLL_SET, MILLISECONDS, 2),
	TIMED("ppoll", WAIT_POLL, OPERAND_POLL_SET, TIMESPEC, 2),
	TIMED("select", WAIT_POLL, OPERAND_SELECT_SETS, TIMEVAL, 4),
	TIMED("_newselect", WAIT_POLL, OPERAND_SELECT_SETS, TIMEVAL, 4),
	TIMED("pselect6", WAIT_POLL, OPERAND_SELECT_SETS, TIMESPEC, 4),
	TIMED("epoll_wait", WAIT_POLL, OPERAND_NONE, MILLISECONDS, 3),
	TIMED("epoll_pwait", WAIT_POLL, OPERAND_NONE, MILLISECONDS, 3),
	TIMED("epoll_pwait2", WAIT_POLL, OPERAND_NONE, TIMESPEC, 3),
	TIMED("io_getevents", WAIT_POLL, OPERAND_NONE, TIMESPEC, 4),
	TIMED("io_pgetevents", WAIT_POLL, OPERAND_NONE, TIMESPEC, 4),
	UNTIMED("io_uring_enter", WAIT_POLL, OPERAND_NONE),
	UNTIMED("msgrcv", WAIT_POLL, OPERAND_NONE),
	UNTIMED("mq_timedreceive", WAIT_POLL, OPERAND_DESCRIPTOR),
	TIMED("nanosleep", WAIT_SLEEP, OPERAND_NONE, TIMESPEC, 0),
	TIMED("clock_nanosleep", WAIT_SLEEP, OPERAND_NONE, CLOCK_TIMESPEC, 2),
	UNTIMED("pause", WAIT_SIGNAL, OPERAND_NONE),
	UNTIMED("sigsuspend", WAIT_SIGNAL, OPERAND_NONE),
	UNTIMED("rt_sigsuspend", WAIT_SIGNAL, OPERAND_NONE),
	TIMED("rt_sigtimedwait", WAIT_SIGNAL, OPERAND_NONE, TIMESPEC, 2),
	UNTIMED("semop", WAIT_SEMAPHORE, OPERAND_NONE),
	TIMED("semtimedop", WAIT_SEMAPHORE, OPERAND_NONE, TIMESPEC, 3),
	UNTIMED("wait4", WAIT_CHILD, OPERAND_NONE),
	UNTIMED("waitpid", WAIT_CHILD, OPERAND_NONE),
	UNTIMED("waitid", WAIT_CHILD, OPERAND_NONE),
	UNTIMED("vfork", WAIT_CHILD, OPERAND_NONE),
};

/* The calls that i386 makes through socketcall. */
static const char *const socket_calls[] = {
	[SYS_CONNECT] = "connect",   [SYS_ACCEPT] = "accept",     [SYS_SEND] = "send",
	[SYS_RECV] = "recv",         [SYS_SENDTO] = "sendto",     [SYS_RECVFROM] = "recvfrom",
	[SYS_SENDMSG] = "sendmsg",   [SYS_RECVMSG] = "recvmsg",   [SYS_ACCEPT4] = "accept4",
	[SYS_RECVMMSG] = "recvmmsg", [SYS_SENDMMSG] = "sendmmsg",
};

struct known_call {
	const char *name;
	const struct call_rule *rule; /* NULL if it isn't known to wait */
	bool is_restart, is_ppoll, is_socketcall, has_wide_time;
};

struct wait_decoder *wait_decoder_new(struct runtimes *runtimes, enum symbol_level level)
{
	struct wait_decoder *decoder = xcalloc(1, sizeof(*decoder));

	decoder->target = runtimes->target;
	decoder->runtimes = runtimes;
	decoder->level = level;
	return decoder;
}

static void forget(struct wait_decoder *decoder)
{
	map_free(&decoder->futexes);
	map_free(&decoder->descriptors);
	map_free(&decoder->owners);
	map_free(&decoder->inner_ids);
	if (map_count(&decoder->sites) > SITES_MAX)
		map_free(&decoder->sites);
}

void wait_decoder_begin(struct wait_decoder *decoder)
{
	forget(decoder);
	runtimes_begin(decoder->runtimes);
}

void wait_decoder_free(struct wait_decoder *decoder)
{
	if (!decoder)
		return;
	forget(decoder);
	map_free(&decoder->calls);
	map_free(&decoder->sites);
	landmarks_release(&decoder->landmarks);
	free(decoder);
}

const char *wait_intern(struct wait_decoder *decoder, const char *text)
{
	return map_intern(&module_store_locations(decoder->target->modules)->strings, text);
}

bool wait_handlers_may_run(struct wait_decoder *decoder)
{
	if (!decoder->knows_handlers)
		decoder->has_handlers = target_handlers(decoder->target) != HANDLERS_NONE;
	decoder->knows_handlers = true;
	return decoder->has_handlers;
}

static bool serves(void *context)
{
	struct wait_decoder *decoder = context;
	SCOPED(networks_release) struct networks networks = { 0 };
	struct listeners listeners;

	if (!decoder->knows_listeners) {
		target_listeners(decoder->target, &networks, &listeners);
		decoder->has_listeners = listeners.count;
	}
	decoder->knows_listeners = true;
	return decoder->has_listeners;
}

bool wait_read(const struct wait_call *call, uint64_t address, void *buffer, size_t size)
{
	const struct stack_copy *stack = &call->thread->stack;
	struct cursor copy =
		cursor_at(cursor_over(stack->bytes, stack->size), address - stack->start);
	const void *bytes = cursor_take(&copy, size);

	if (!bytes)
		return target_read(call->decoder->target, address, buffer, size);
	memcpy(buffer, bytes, size);
	return true;
}

static uint64_t read_time(const struct wait_call *call, uint64_t address, uint64_t fraction_ns)
{
	uint8_t bytes[16] = { 0 };
	struct cursor time = cursor_over(bytes, sizeof(bytes));

	if (!wait_read(call, address, bytes, 2 * (size_t)call->time_size))
		return 0;
	uint64_t seconds = cursor_uint(&time, call->time_size);

	return seconds > UINT32_MAX ? 0 : seconds * NS_PER_S + cursor_u32(&time) * fraction_ns;
}

void wait_set_timeout(const struct wait_call *call, uint64_t timespec, bool absolute,
		      struct wait *wait)
{
	wait->timed = timespec != 0;
	wait->timeout_ns = timespec && !absolute ? read_time(call, timespec, 1) : 0;
}

static void decode_timeout(const struct wait_call *call, const struct call_rule *rule,
			   struct wait *wait)
{
	uint64_t argument = call->arguments[rule->time_argument];

	switch (rule->time_unit) {
	case UNTIMED:
		break;
	case MILLISECONDS:
		wait->timed = (int32_t)argument >= 0;
		wait->timeout_ns = wait->timed ? (uint32_t)argument * NS_PER_MS : 0;
		break;
	case TIMEVAL:
		wait->timed = argument != 0;
		wait->timeout_ns = argument ? read_time(call, argument, NS_PER_US) : 0;
		break;
	case TIMESPEC:
	case CLOCK_TIMESPEC:
		wait_set_timeout(call, argument,
				 rule->time_unit == CLOCK_TIMESPEC &&
					 (call->arguments[1] & TIMER_ABSTIME),
				 wait);
	}
}

static void decode_operand(const struct wait_call *call, enum operand operand, struct wait *wait)
{
	int command = (int)call->arguments[1];
	char *path;

	switch (operand) {
	case OPERAND_NONE:
		break;
	case OPERAND_FCNTL:
		if (command != F_SETLKW && command != F_OFD_SETLKW && command != I386_F_SETLKW64)
			wait->kind = WAIT_OTHER;
		/* fall through */
	case OPERAND_DESCRIPTOR:
		wait_decode_descriptor(call, wait);
		break;
	case OPERAND_PATH:
	case OPERAND_PATH_AT:
		path = target_read_string(call->decoder->target,
					  call->arguments[operand == OPERAND_PATH_AT], PATH_MAX);
		wait->object = path && path[0] ? wait_intern(call->decoder, path) : NULL;
		free(path);
		break;
	case OPERAND_POLL_SET:
		wait_decode_poll_set(call, wait);
		break;
	case OPERAND_SELECT_SETS:
		wait_decode_select_sets(call, wait);
		break;
	case OPERAND_FUTEX:
		futex_decode(call, wait);
	}
}

static struct known_call call_named(struct wait_decoder *decoder, const char *name)
{
	struct known_call known = { .name = wait_intern(decoder, name) };

	if (!name)
		return known;
	const char *suffix = strstr(name, "_time64");
	size_t length = suffix ? (size_t)(suffix - name) : strlen(name);

	known.is_restart = strcmp(name, "restart_syscall") == 0;
	known.is_ppoll = strcmp(name, "ppoll") == 0;
	known.is_socketcall = strcmp(name, "socketcall") == 0;
	known.has_wide_time = suffix || strcmp(name, "epoll_pwait2") == 0;
	for (size_t i = 0; i < ARRAY_SIZE(call_rules) && !known.rule; i++)
		if (strncmp(call_rules[i].name, name, length) == 0 && !call_rules[i].name[length])
			known.rule = &call_rules[i];
	return known;
}

/* Only sleeps, poll and timed futex waits are restarted this way, with their arguments intact. */
static const char *restarted_call(const struct wait_call *call)
{
	const struct landmark *function = call->site->function;
	enum wait_kind kind = function ? function->kind : WAIT_NONE;
	bool has_clock = call->arguments[0] <= CLOCK_TAI;

	if (kind == WAIT_POLL)
		return "poll";
	if (kind != WAIT_SLEEP && futex_arguments_fit(call->arguments))
		return "futex";
	if (kind == WAIT_SLEEP || (has_clock && call->arguments[2] > INT32_MAX))
		return has_clock ? "clock_nanosleep" : "nanosleep";
	return "restart_syscall";
}

/* Sees through the calls that stand for others, and fixes up the arguments to match. */
static struct known_call identify_call(struct wait_call *call)
{
	struct wait_decoder *decoder = call->decoder;
	int32_t number = call->thread->call.number;
	bool added;
	struct known_call *known =
		map_obtain_u64(&decoder->calls, (uint32_t)number, sizeof(*known), &added);
	uint64_t which = call->arguments[0];
	uint32_t fd;

	if (added)
		*known = call_named(decoder, arch_call_name(decoder->target->info.arch, number));
	if (known->is_restart)
		return call_named(decoder, restarted_call(call));
	/* aarch64 has no call pause, which is there an endless ppoll on nothing. */
	if (known->is_ppoll && !call->arguments[1] && !call->arguments[2] &&
	    decoder->target->info.arch == &arch_aarch64)
		return (struct known_call){ .name = known->name,
					    .rule = call_named(decoder, "pause").rule };
	if (known->is_socketcall && which < ARRAY_SIZE(socket_calls) && socket_calls[which] &&
	    wait_read(call, call->arguments[1], &fd, sizeof(fd))) {
		call->arguments[0] = fd;
		return call_named(decoder, socket_calls[which]);
	}
	return *known;
}

static struct wait decode_call(struct wait_call *call)
{
	const struct thread_snapshot *thread = call->thread;
	const struct arch *arch = call->decoder->target->info.arch;
	bool seen_asleep = thread->state == THREAD_SLEEPING || thread->state == THREAD_DISK;

	if (!thread->call.active)
		return (struct wait){ .kind = seen_asleep ? WAIT_OTHER : WAIT_NONE };
	for (size_t i = 0; i < CALL_ARGUMENT_COUNT; i++)
		call->arguments[i] = arch_address(arch, thread->call.arguments[i]);
	struct known_call known = identify_call(call);
	const struct call_rule *rule = known.rule;

	if (!rule && !seen_asleep)
		return (struct wait){ .kind = WAIT_NONE };
	struct wait wait = { .kind = rule ? rule->kind : WAIT_OTHER, .syscall = known.name };

	if (rule) {
		call->time_size = known.has_wide_time ? 8 : arch->word_size;
		wait.access = rule->access;
		wait.idle = wait_kinds[rule->kind].is_for_work;
		decode_operand(call, rule->operand, &wait);
		decode_timeout(call, rule, &wait);
	}
	wait.idle &= thread->state != THREAD_DISK;
	return wait;
}

struct wait wait_decode(struct wait_decoder *decoder, const struct task *task)
{
	struct wait wait = task->thread ? (struct wait){ .kind = WAIT_NONE } : task->wait;
	bool added;

	if (task->state == TASK_RUNNING || task->state == TASK_ENDED)
		return wait;
	struct wait_site *site =
		map_obtain_u64(&decoder->sites, wait_site_key(task->trace), sizeof(*site), &added);

	if (added)
		*site = wait_site_read(&decoder->landmarks, task->trace);
	if (task->thread)
		wait = decode_call(&(struct wait_call){
			.decoder = decoder, .thread = task->thread, .site = site });
	runtimes_explain_wait(decoder->runtimes, task, &wait);
	wait_classify(site, &wait, serves, decoder);
	if (task->thread && wait.kind != WAIT_NONE)
		wait.age_ns = MAX(wait.age_ns, task->thread->asleep_ns);
	return wait;
}
