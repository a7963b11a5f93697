/* Putting a wait into words, and into JSON. */
#include "output/wait.h"

#include "analysis/landmark.h"
#include "base/duration.h"

#include <inttypes.h>

static const char *const fate_names[] = { "present", "exited", "lost-in-fork" };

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

static void write_action(FILE *out, const struct wait *wait)
{
	static const char *const verbs[] = {
		[ACCESS_READ] = "is reading",
		[ACCESS_WRITE] = "is writing to",
		[ACCESS_CONNECT] = "is connecting to",
		[ACCESS_OPEN] = "is opening",
	};
	SCOPED(memory_drop) char *object = wait_name_object(wait);

	if (wait->kind == WAIT_SLEEP)
		fputs("sleeps", out);
	else if (wait->kind == WAIT_POLL && object[0])
		fprintf(out, "polls %s", object);
	else if (wait->kind == WAIT_POLL)
		fprintf(out, "waits for events in %s", wait->syscall ?: "a poll");
	else if (wait->kind == WAIT_ACCEPT)
		fprintf(out, "waits for a connection on %s", object);
	else if (wait->kind == WAIT_JOIN)
		fprintf(out, "waits for %s to end", object);
	else if (wait->kind == WAIT_RWLOCK && wait->access)
		fprintf(out, "waits to %s %s", wait->access == ACCESS_READ ? "read" : "write",
			object);
	else if (wait->access)
		fprintf(out, "%s %s", verbs[wait->access], object);
	else if (wait->kind == WAIT_OTHER || wait->kind == WAIT_FILE)
		fprintf(out, "waits in %s%s%s", wait->syscall ?: "the kernel",
			wait->object ? " on " : "", wait->object ?: "");
	else
		fprintf(out, "waits for %s", object);
}

static void write_lock_owner(FILE *out, const struct wait *wait)
{
	if (wait->owner_fate == OWNER_LOST_IN_FORK)
		fprintf(out, ", held by %d of the parent process when it forked", wait->owner_tid);
	else if (wait->owner_fate == OWNER_EXITED && wait->owner_tid)
		fprintf(out, ", held by %d, which is gone", wait->owner_tid);
	else if (wait->owner_fate == OWNER_EXITED)
		fputs(", held by a thread that is gone", out);
	else if (wait->owner_tid)
		fprintf(out, ", held by %d", wait->owner_tid);
	else if (wait->held_by_readers)
		fputs(", held for reading, owner unknown", out);
	else
		fputs(", owner unknown", out);
}

static void write_owner(FILE *out, const struct wait *wait)
{
	enum wait_kind kind = wait->kind;

	if (kind == WAIT_FILE_LOCK && wait->owner_pid)
		fprintf(out, ", held by process %d", wait->owner_pid);
	else if ((kind == WAIT_PIPE || kind == WAIT_SOCKET) && wait->owner_pid)
		fprintf(out, ", whose other end process %d holds", wait->owner_pid);
	else if (kind == WAIT_MUTEX || kind == WAIT_RWLOCK || kind == WAIT_MONITOR ||
		 kind == WAIT_FILE_LOCK || (kind == WAIT_FUTEX && !wait->idle))
		write_lock_owner(out, wait);
}

char *wait_describe(const struct wait *wait)
{
	char *text = NULL;
	size_t size;
	FILE *out = wait->kind == WAIT_NONE ? NULL : open_memstream(&text, &size);

	if (!out)
		return NULL;
	write_action(out, wait);
	write_owner(out, wait);
	if (wait->timeout_ns)
		fprintf(out, wait->kind == WAIT_SLEEP ? " for %s" : " (timeout %s)",
			duration_format(wait->timeout_ns).text);
	else if (wait->timed && wait->kind != WAIT_SLEEP)
		fputs(" (with a timeout)", out);
	if (wait->stalled_loop)
		fprintf(out, ", holding up the %s event loop", wait->stalled_loop);
	fclose(out);
	return text;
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
	if (wait->owner_fate != OWNER_PRESENT)
		json_object_set_new(object, "owner_fate", json_text(fate_names[wait->owner_fate]));
	if (wait->stalled_loop)
		json_object_set_new(object, "event_loop", json_text(wait->stalled_loop));
	return object;
}

void own_frame_print(struct sink *sink, struct own_frame own)
{
	const struct location *location = own.location;

	if (!own.frame)
		return;
	if (location && location->function)
		sink_print(sink, STYLE_FUNCTION, "%s", location->function);
	else if (own.frame->module)
		sink_print(sink, STYLE_FUNCTION, "%s+0x%" PRIx64,
			   module_file_name(own.frame->module), own.frame->offset);
	else
		sink_print(sink, STYLE_FUNCTION, "0x%" PRIx64, own.frame->pc);
	if (location && location->file)
		sink_print(sink, STYLE_SOURCE, "  %s", lbasename(location->file));
	if (location && location->file && location->line)
		sink_print(sink, STYLE_SOURCE, ":%u", location->line);
}
