/* A wait as JSON, and back. */
#include "frames/wait.h"

#include "base/duration.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/names.h"

static const char *const fate_names[] = { "present", "exited", "lost-in-fork", NULL };
static const char *const evidence_names[] = { "recorded", "inferred", NULL };
static const char *const access_names[] = { "none", "read", "write", "connect", "open", NULL };

static void put_details(json_t *object, const struct wait *wait)
{
	if (wait->what)
		json_object_set_new(object, "what", json_text(wait->what));
	if (wait->amid)
		json_object_set_new(object, "amid", json_text(wait->amid));
	if (wait->age_ns)
		json_object_set_new(object, "age_us",
				    json_integer((json_int_t)(wait->age_ns / NS_PER_US)));
	if (wait->owner_pid || wait_owner(wait).number)
		json_object_set_new(object, "evidence", json_text(evidence_names[wait->evidence]));
	if (wait->acts_as_lock || (wait->is_for_result && wait_kinds[wait->kind].is_lock))
		json_object_set_new(object, "lock", json_boolean(wait->acts_as_lock));
	if (wait->socket_role == SOCKET_ACCEPTED || wait->socket_role == SOCKET_CLIENT) {
		json_object_set_new(object, "unread", json_integer(wait->queues.unread));
		json_object_set_new(object, "unsent", json_integer(wait->queues.unsent));
	}
	if (wait->socket_role == SOCKET_LISTENING || wait->queues.backlog)
		json_object_set_new(object, "backlog", json_integer(wait->queues.backlog));
}

json_t *wait_json(const struct wait *wait)
{
	if (wait->kind == WAIT_NONE)
		return json_null();
	json_t *object = json_pack(
		"{s:s, s:b, s:o, s:o, s:o, s:o, s:o, s:b}", "kind", wait_kinds[wait->kind].name,
		"idle", wait->idle, "syscall", json_text(wait->syscall), "address",
		wait->address ? json_address(wait->address) : json_null(), "object",
		json_text(wait->object), "owner_pid", json_known(wait->owner_pid), "owner_tid",
		json_known(wait->owner_tid), "timed", wait->timed);

	if (wait->owner_task.kind)
		json_object_set_new(object, "owner_task",
				    json_integer((json_int_t)wait->owner_task.number));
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
	put_details(object, wait);
	return object;
}

static enum wait_kind kind_named(const char *name)
{
	enum wait_kind kind = name ? WAIT_NONE : WAIT_OTHER;

	while (kind < WAIT_OTHER && strcmp(wait_kinds[kind].name, name) != 0)
		kind++;
	return kind;
}

struct wait wait_from_json(const json_t *object, struct map *strings)
{
	int fate = names_find(fate_names, member_text(object, "owner_fate"));
	int evidence = names_find(evidence_names, member_text(object, "evidence"));
	int access = names_find(access_names, member_text(object, "access"));

	if (!json_is_object(object))
		return (struct wait){ .kind = WAIT_NONE };
	return (struct wait){
		.kind = kind_named(member_text(object, "kind")),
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
		.what = map_intern(strings, member_text(object, "what")),
		.amid = map_intern(strings, member_text(object, "amid")),
		.age_ns = (uint64_t)member_integer(object, "age_us") * NS_PER_US,
		.evidence = (enum evidence)MAX(evidence, 0),
		.acts_as_lock = member_flag(object, "lock"),
		.is_for_result = json_is_false(json_object_get(object, "lock")),
		.socket_role = json_object_get(object, "unread")    ? SOCKET_CLIENT
			       : json_object_get(object, "backlog") ? SOCKET_LISTENING
								    : SOCKET_OTHER,
		.queues = { (uint32_t)member_integer(object, "unread"),
			    (uint32_t)member_integer(object, "unsent"),
			    (uint32_t)member_integer(object, "backlog") },
	};
}
