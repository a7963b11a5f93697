/* Putting a wait into words, and into JSON. */
#include "output/wait.h"

#include "base/duration.h"
#include "base/json.h"
#include "base/names.h"

#include <inttypes.h>

static const char *const fate_names[] = { "present", "exited", "lost-in-fork", NULL };
static const char *const access_names[] = { "none", "read", "write", "connect", "open", NULL };

static const char *const nouns[WAIT_OTHER + 1] = {
	[WAIT_CONDVAR] = "condition variable",
	[WAIT_JOIN] = "thread",
	[WAIT_FILE_LOCK] = "a lock on",
	[WAIT_POLL] = "",
	[WAIT_ACCEPT] = "socket",
	[WAIT_OTHER] = "",
};

static char *name_child(const struct wait *wait)
{
	if (!wait->owner_pid)
		return xstrdup("a child");
	if (!wait->object)
		return xasprintf("child %d", wait->owner_pid);
	return xasprintf("child %d (%s)", wait->owner_pid, wait->object);
}

char *wait_name_object(const struct wait *wait)
{
	const char *noun = nouns[wait->kind] ?: wait_kind_names[wait->kind];
	const char *space = noun[0] ? " " : "";
	size_t length = strlen(noun);

	if (wait->kind == WAIT_CHILD)
		return name_child(wait);
	if (wait->kind == WAIT_JOIN && wait->owner_tid)
		return xasprintf("thread %d", wait->owner_tid);
	/* The kernel's "pipe:[41]" says what it is. */
	if (wait->object && strncmp(wait->object, noun, length) == 0 &&
	    strncmp(wait->object + length, ":[", 2) == 0)
		return xstrdup(wait->object);
	if (wait->object)
		return xasprintf("%s%s%s", noun, space, wait->object);
	if (wait->has_descriptor)
		return xasprintf("%s%sdescriptor %d", noun, space, wait->descriptor);
	if (wait->address)
		return xasprintf("%s%s0x%" PRIx64, noun, space, wait->address);
	return xasprintf("%s%s", noun[0] ? "a " : "", noun);
}

static void add_action(struct text *out, const struct wait *wait)
{
	static const char *const verbs[] = {
		[ACCESS_READ] = "is reading",
		[ACCESS_WRITE] = "is writing to",
		[ACCESS_CONNECT] = "is connecting to",
		[ACCESS_OPEN] = "is opening",
	};
	SCOPED(memory_drop) char *object = wait_name_object(wait);

	if (wait->purpose && wait->kind != WAIT_SOCKET)
		text_add(out, "waits for %s", wait->purpose);
	else if (wait->kind == WAIT_SLEEP)
		text_add(out, "sleeps");
	else if (wait->kind == WAIT_FUTEX && wait->idle)
		text_add(out, "is parked on %s", object);
	else if (wait->kind == WAIT_POLL && object[0])
		text_add(out, "polls %s", object);
	else if (wait->kind == WAIT_POLL)
		text_add(out, "waits for events in %s", wait->syscall ?: "a poll");
	else if (wait->kind == WAIT_ACCEPT)
		text_add(out, "waits for a connection on %s", object);
	else if (wait->kind == WAIT_JOIN)
		text_add(out, "waits for %s to end", object);
	else if (wait->kind == WAIT_RWLOCK && wait->access)
		text_add(out, "waits to %s %s", wait->access == ACCESS_READ ? "read" : "write",
			 object);
	else if (wait->access)
		text_add(out, "%s %s", verbs[wait->access], object);
	else if (wait->kind == WAIT_OTHER || wait->kind == WAIT_FILE)
		text_add(out, "waits in %s%s%s", wait->syscall ?: "the kernel",
			 wait->object ? " on " : "", wait->object ?: "");
	else
		text_add(out, "waits for %s", object);
}

static void add_lock_owner(struct text *out, const struct wait *wait)
{
	if (wait->owner_fate == OWNER_LOST_IN_FORK)
		text_add(out, ", held by %d of the parent process when it forked", wait->owner_tid);
	else if (wait->owner_fate == OWNER_EXITED && wait->owner_tid)
		text_add(out, ", held by %d, which is gone", wait->owner_tid);
	else if (wait->owner_fate == OWNER_EXITED)
		text_add(out, ", held by a thread that is gone");
	else if (wait->owner_tid)
		text_add(out, ", held by %d", wait->owner_tid);
	else if (wait->held_by_readers)
		text_add(out, ", held for reading, owner unknown");
	else
		text_add(out, ", owner unknown");
}

static void add_owner(struct text *out, const struct wait *wait)
{
	enum wait_kind kind = wait->kind;

	if (kind == WAIT_FILE_LOCK && wait->owner_pid)
		text_add(out, ", held by process %d", wait->owner_pid);
	else if ((kind == WAIT_PIPE || kind == WAIT_SOCKET) && wait->owner_pid)
		text_add(out, ", with process %d at the other end", wait->owner_pid);
	else if (kind == WAIT_MUTEX || kind == WAIT_RWLOCK || kind == WAIT_MONITOR ||
		 kind == WAIT_FILE_LOCK || (kind == WAIT_FUTEX && !wait->idle))
		add_lock_owner(out, wait);
}

char *wait_describe_action(const struct wait *wait)
{
	struct text text = { 0 };

	if (wait->kind == WAIT_NONE)
		return NULL;
	add_action(&text, wait);
	return text_take(&text);
}

char *wait_describe(const struct wait *wait)
{
	struct text text = { 0 };

	if (wait->kind == WAIT_NONE)
		return NULL;
	add_action(&text, wait);
	if (wait->purpose && wait->kind == WAIT_SOCKET)
		text_add(&text, " for %s", wait->purpose);
	add_owner(&text, wait);
	if (wait->timeout_ns)
		text_add(&text, wait->kind == WAIT_SLEEP ? " for %s" : " (timeout %s)",
			 duration_format(wait->timeout_ns).text);
	else if (wait->timed && wait->kind != WAIT_SLEEP)
		text_add(&text, " (with a timeout)");
	if (wait->stalled_loop)
		text_add(&text, ", holding up the %s event loop", wait->stalled_loop);
	return text_take(&text);
}

json_t *wait_json(const struct wait *wait)
{
	if (wait->kind == WAIT_NONE)
		return json_null();
	json_t *object = json_pack(
		"{s:s, s:b, s:o, s:o, s:o, s:o, s:o, s:b}", "kind", wait_kind_names[wait->kind],
		"idle", wait->idle, "syscall", json_text(wait->syscall), "address",
		wait->address ? json_address(wait->address) : json_null(), "object",
		json_text(wait->object), "owner_pid", json_known(wait->owner_pid), "owner_tid",
		json_known(wait->owner_tid), "timed", wait->timed);

	if (wait->timeout_ns)
		json_object_set_new(object, "timeout_us",
				    json_integer((json_int_t)(wait->timeout_ns / NS_PER_US)));
	if (wait->has_descriptor)
		json_object_set_new(object, "fd", json_integer(wait->descriptor));
	if (wait->access)
		json_object_set_new(object, "access", json_text(access_names[wait->access]));
	if (wait->held_by_readers)
		json_object_set_new(object, "held_by_readers", json_true());
	if (wait->owner_fate != OWNER_PRESENT)
		json_object_set_new(object, "owner_fate", json_text(fate_names[wait->owner_fate]));
	if (wait->stalled_loop)
		json_object_set_new(object, "event_loop", json_text(wait->stalled_loop));
	if (wait->purpose)
		json_object_set_new(object, "purpose", json_text(wait->purpose));
	return object;
}

struct wait wait_from_json(const json_t *object, struct map *strings)
{
	int kind = names_find(wait_kind_names, member_text(object, "kind"));
	int fate = names_find(fate_names, member_text(object, "owner_fate"));
	int access = names_find(access_names, member_text(object, "access"));

	if (!json_is_object(object))
		return (struct wait){ .kind = WAIT_NONE };
	return (struct wait){
		.kind = kind < 0 ? WAIT_OTHER : (enum wait_kind)kind,
		.idle = member_flag(object, "idle"),
		.timed = member_flag(object, "timed"),
		.timeout_ns = (uint64_t)member_integer(object, "timeout_us") * NS_PER_US,
		.syscall = map_intern(strings, member_text(object, "syscall")),
		.address = strtoull(member_text(object, "address") ?: "", NULL, 16),
		.object = map_intern(strings, member_text(object, "object")),
		.owner_pid = (pid_t)member_integer(object, "owner_pid"),
		.owner_tid = (pid_t)member_integer(object, "owner_tid"),
		.owner_fate = (enum owner_fate)MAX(fate, 0),
		.access = (enum wait_access)MAX(access, 0),
		.has_descriptor = json_is_number(json_object_get(object, "fd")),
		.descriptor = (int)member_integer(object, "fd"),
		.held_by_readers = member_flag(object, "held_by_readers"),
		.stalled_loop = map_intern(strings, member_text(object, "event_loop")),
		.purpose = map_intern(strings, member_text(object, "purpose")),
	};
}
