/* Putting a wait into words. */
#include "output/wait.h"

#include "base/duration.h"
#include "output/sink.h"

#include <inttypes.h>

static char *name_child(const struct wait *wait)
{
	if (!wait->owner_pid)
		return xstrdup("a child");
	if (!wait->object)
		return xasprintf("child %d", wait->owner_pid);
	return xasprintf("child %d (%s)", wait->owner_pid, wait->object);
}

/* A type's name may have the object's after it: "threading.Lock 0x7f30". A phrase stands alone,
 * and initials name the only one of its kind. */
static char *name_in_programmers_words(const struct wait *wait)
{
	bool is_phrase = strchr(wait->what, ' ') && wait->kind != WAIT_CHANNEL;
	bool is_named = wait_is_lock(wait) || wait->kind == WAIT_BARRIER;

	if (!wait->what[strspn(wait->what, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")])
		return xasprintf("the %s", wait->what);
	if (!is_phrase && wait->object && (is_named || wait->kind == WAIT_CHANNEL))
		return xasprintf("%s %s%s", wait->what, is_named ? "" : "on ", wait->object);
	if (!is_phrase && wait->address && is_named)
		return xasprintf("%s 0x%" PRIx64, wait->what, wait->address);
	return xstrdup(wait->what);
}

char *wait_name_object(const struct wait *wait)
{
	const char *noun = wait_kinds[wait->kind].noun;
	const char *space = noun[0] ? " " : "";
	size_t length = strlen(noun);

	if (wait->kind == WAIT_CHILD)
		return name_child(wait);
	if (wait->what && wait->kind != WAIT_JOIN && wait_kinds[wait->kind].is_in_memory)
		return name_in_programmers_words(wait);
	if (wait->kind == WAIT_JOIN && wait->owner_task.kind)
		return xasprintf("%s %" PRIu64, wait->owner_task.kind->noun,
				 wait->owner_task.number);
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
	else if (wait->what && wait->kind != WAIT_JOIN && wait_kinds[wait->kind].is_in_memory)
		text_add(out, "waits %s %s",
			 wait_is_lock(wait) || (strchr(object, ' ') && wait->kind != WAIT_CHANNEL)
				 ? "for"
				 : "in",
			 object);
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
		text_add(out, "waits in %s%s%s", wait->syscall ?: wait->what ?: "the kernel",
			 wait->object ? " on " : "", wait->object ?: "");
	else
		text_add(out, "waits for %s", object);
}

static void add_lock_owner(struct text *out, const struct wait *wait)
{
	const char *doubt = wait->evidence == EVIDENCE_INFERRED ? "probably " : "";

	if (wait->owner_fate == OWNER_LOST_IN_FORK)
		text_add(out, ", held by %d of the parent process when it forked", wait->owner_tid);
	else if (wait->owner_fate == OWNER_EXITED && wait->owner_tid)
		text_add(out, ", held by %d, which is gone", wait->owner_tid);
	else if (wait->owner_fate == OWNER_EXITED)
		text_add(out, ", held by a thread that is gone");
	else if (wait->owner_task.kind)
		text_add(out, ", %sheld by %s %" PRIu64, doubt, wait->owner_task.kind->noun,
			 wait->owner_task.number);
	else if (wait->owner_tid)
		text_add(out, ", %sheld by %d", doubt, wait->owner_tid);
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
	else if (wait_is_lock(wait))
		add_lock_owner(out, wait);
}

void wait_add_queues(struct text *text, const struct wait *wait)
{
	const struct socket_queues *queues = &wait->queues;

	if (wait->kind != WAIT_SOCKET || wait->idle)
		return;
	if (queues->backlog)
		text_add(text, ", which has not accepted the connection");
	else if (queues->unread)
		text_add(text, ", which has %u byte%s unread", queues->unread,
			 plural(queues->unread));
	if (queues->unsent)
		text_add(text, ", with %u byte%s unsent", queues->unsent, plural(queues->unsent));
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
	wait_add_queues(&text, wait);
	if (wait->timeout_ns)
		text_add(&text, wait->kind == WAIT_SLEEP ? " for %s" : " (timeout %s)",
			 duration_format(wait->timeout_ns).text);
	else if (wait->timed && wait->kind != WAIT_SLEEP)
		text_add(&text, " (with a timeout)");
	if (wait->amid)
		text_add(&text, ", %s", wait->amid);
	if (wait->stalled_loop)
		text_add(&text, ", holding up the %s event loop", wait->stalled_loop);
	return text_take(&text);
}

char *wait_describe_with_age(const struct wait *wait)
{
	char *words = wait_describe(wait);

	if (!words || wait->age_ns < AGE_WORTH_TELLING_NS)
		return words;
	return reconcat(words, words, ", ", duration_format(wait->age_ns).text, " so far", NULL);
}
