/* Following a wait out of its process. */
#include "inspect/waits/peers.h"

#include "targets/live/family.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/wait.h>

/* Each search lists the waiter's relatives anew, which a look at many pipes can't afford. */
#define RELATIVE_SEARCHES_MAX 32
#define SIGNAL_NOTE_BYTES_MAX 8

struct answer {
	const struct wakers *wakers;
	pid_t owner_pid, owner_tid;
	const char *owner_name;
};

void peer_finder_release(struct peer_finder *finder)
{
	map_free(&finder->answers);
	map_free(&finder->handlers);
	holders_release(&finder->holders);
}

/* struct flock is type, whence, start and length; on i386 it is packed, with offsets of any size.
 */
static bool read_wanted_range(struct target *t, const struct system_call *call,
			      struct file_lock *out)
{
	int command = (int)call->arguments[1];
	size_t word_size = t->info.arch->word_size, size = command == F_SETLKW ? word_size : 8;
	uint8_t bytes[24] = { 0 };
	struct cursor fields = cursor_over(bytes, sizeof(bytes));

	if (!target_read(t, call->arguments[2], bytes, word_size + 2 * size))
		return false;
	out->family = command == F_OFD_SETLKW ? FILE_LOCK_OFD : FILE_LOCK_POSIX;
	out->exclusive = cursor_u16(&fields) == F_WRLCK;
	if (cursor_uint(&fields, word_size - 2) % 0x10000 != SEEK_SET)
		return true; /* the range depends on an offset since passed: take the whole file */
	uint64_t start = cursor_uint(&fields, size);
	int64_t length = sign_extend(cursor_uint(&fields, size), size);

	out->first = length < 0 ? start + length : start;
	out->last = length < 0 ? start - 1 : length ? start + length - 1 : UINT64_MAX;
	return true;
}

/* As wait4 takes it: a child's id, minus a group's, 0 for the waiter's group, -1 for any child. */
static pid_t wanted_child(const struct system_call *call, const struct wait *wait)
{
	const char *syscall = wait->syscall;
	pid_t id = (pid_t)call->arguments[1];

	if (wait->wanted_child)
		return wait->wanted_child;
	if (strcmp(syscall, "vfork") == 0)
		return -1;
	if (strcmp(syscall, "waitid") != 0)
		return (pid_t)call->arguments[0];
	if (call->arguments[0] == P_PID)
		return id;
	return call->arguments[0] == P_PGID && id >= 0 ? -id : -1;
}

static void find_children(pid_t pid, pid_t wanted, struct tid_list *pids)
{
	SCOPED(vector_drop) struct tid_list children = { 0 };
	struct kinship kin;

	if (!wanted)
		wanted = family_read(pid, &kin) ? -kin.inner_group : -1;
	family_children(pid, &children);
	vector_each(child, &children)
		if (wanted == -1 || (family_read(*child, &kin) &&
				     (kin.inner_id == wanted || -kin.inner_group == wanted)))
			vector_push(pids, *child);
}

static void search(struct peer_finder *finder, struct target *t,
		   const struct thread_snapshot *thread, const struct wait *wait,
		   struct tid_list *pids)
{
	struct descriptor_user waiter = { t->info.pid, thread->tid, wait->descriptor };
	struct file_lock wanted = { FILE_LOCK_FLOCK, thread->call.arguments[1] & LOCK_EX, 0,
				    UINT64_MAX };

	if (wait->kind == WAIT_CHILD) {
		find_children(t->info.pid, wanted_child(&thread->call, wait), pids);
	} else if (wait->kind == WAIT_FILE_LOCK) {
		if (strcmp(wait->syscall, "flock") == 0 ||
		    read_wanted_range(t, &thread->call, &wanted))
			holders_of_file_lock(&finder->holders, waiter, &wanted, pids);
	} else if (finder->holders.everywhere ||
		   (wait->kind == WAIT_PIPE &&
		    map_count(&finder->answers) <= RELATIVE_SEARCHES_MAX)) {
		holders_of_other_end(&finder->holders, waiter, wait->access == ACCESS_WRITE, pids);
	}
}

/* Any one holder of a file lock is in the way. A pipe or a wait has an owner if only one is left.
 */
static void choose_owner(struct target *t, enum wait_kind kind, const struct tid_list *pids,
			 struct answer *answer)
{
	SCOPED(vector_drop) struct tid_list tids = { 0 };
	size_t others = 0;
	pid_t owner = 0;
	struct kinship kin;

	vector_each(pid, pids)
		if (*pid != t->info.pid && !others++)
			owner = *pid;
	if (kind == WAIT_FILE_LOCK && !owner && pids->count)
		owner = t->info.pid;
	if (!owner || (others > 1 && kind != WAIT_FILE_LOCK) || !family_read(owner, &kin))
		return;
	family_threads(owner, &tids);
	answer->owner_pid = owner;
	answer->owner_tid = tids.count == 1 ? tids.items[0] : 0;
	answer->owner_name = map_intern(&module_store_locations(t->modules)->strings, kin.name);
}

bool wait_leaves_process(const struct wait *wait)
{
	if (wait->kind == WAIT_PIPE || wait->kind == WAIT_SOCKET)
		return wait->access == ACCESS_READ || wait->access == ACCESS_WRITE;
	return wait->kind == WAIT_CHILD || wait->kind == WAIT_FILE_LOCK;
}

static struct answer find_answer(struct peer_finder *finder, struct target *t,
				 const struct task *task)
{
	SCOPED(vector_drop) struct tid_list pids = { 0 };
	SCOPED(vector_drop) VECTOR(struct task_id) ids = { 0 };
	struct answer answer = { 0 };

	search(finder, t, task->thread, &task->wait, &pids);
	choose_owner(t, task->wait.kind, &pids, &answer);
	vector_each(pid, &pids)
		vector_push(&ids, process_id(*pid));
	answer.wakers = wakers_intern(&module_store_locations(t->modules)->strings, ids.items,
				      ids.count, false);
	return answer;
}

/* A signal's handler may write to a pipe whose other end its own process holds. */
static bool may_wake_itself(const struct target *t, const struct wait *wait)
{
	for (size_t i = 0; i < wait->wakers->count; i++)
		if (wait->wakers->ids[i].pid == t->info.pid)
			return wait->wakers->count == 1 ||
			       (wait->access == ACCESS_READ && target_handlers(t) != HANDLERS_NONE);
	return false;
}

/* Anyone may yet open a named pipe, and a socket may have a timeout that only its owner can see. */
static bool only_peers_can_end(const struct target *t, const struct wait *wait)
{
	if (wait->kind == WAIT_PIPE)
		return wait->object && wait->object[0] != '/' && !may_wake_itself(t, wait);
	return wait->kind != WAIT_SOCKET;
}

static enum handlers handlers_of(struct peer_finder *finder, const struct target *t)
{
	bool added;
	enum handlers *known =
		map_obtain_u64(&finder->handlers, (uint64_t)t->info.pid, sizeof(*known), &added);

	if (added)
		*known = target_handlers(t);
	return *known;
}

/* A handler may do little, so it often writes a byte to a pipe, which one thread is there to read.
 */
static bool awaits_own_signals(struct peer_finder *finder, const struct target *t,
			       const struct task *task)
{
	const struct wait *wait = &task->wait;

	return wait->kind == WAIT_PIPE && wait->access == ACCESS_READ && !wait->amid &&
	       !wait->stalled_loop && wait->wakers->count == 1 &&
	       wait->wakers->ids[0].pid == t->info.pid && task->carrier != t->info.pid &&
	       task->thread->call.arguments[2] <= SIGNAL_NOTE_BYTES_MAX &&
	       handlers_of(finder, t) == HANDLERS_SOME;
}

void wait_find_peers(struct peer_finder *finder, struct target *t, struct task *task)
{
	const struct thread_snapshot *thread = task->thread;
	struct wait *wait = &task->wait;
	bool added;

	if (!thread || !wait_leaves_process(wait) || !wait->syscall)
		return;
	/* A runtime keeps a thread to reap each child, whether or not the program waits for it. */
	if (wait->kind == WAIT_CHILD && wait->idle)
		return;
	if (!target_is_live(t)) {
		wait->owner_pid = thread->owner_pid; /* only a dump knows these */
		wait->owner_tid = thread->owner_tid;
		wait->was_proved_stuck = thread->outlook == OUTLOOK_STUCK;
		wait->idle |= thread->outlook == OUTLOOK_IDLE;
		if (wait->kind == WAIT_CHILD && !wait->owner_pid)
			wait->owner_pid = MAX(wanted_child(&thread->call, wait), 0);
		return;
	}
	const uint64_t *arguments = thread->call.arguments;
	bool is_stream = wait->access != ACCESS_NONE;
	const uint64_t key[] = { (uint64_t)t->info.pid, (uintptr_t)wait->syscall,
				 is_stream ? (uint64_t)wait->descriptor : arguments[0],
				 is_stream ? 0 : arguments[1], is_stream ? 0 : arguments[2] };
	struct answer *answer =
		map_obtain(&finder->answers, key, sizeof(key), sizeof(*answer), &added);

	if (added)
		*answer = find_answer(finder, t, task);
	wait->wakers = answer->wakers;
	wait->idle |= awaits_own_signals(finder, t, task);
	wait->is_open = !only_peers_can_end(t, wait);
	wait->owner_pid = answer->owner_pid;
	wait->owner_tid = answer->owner_tid;
	if (wait->kind == WAIT_CHILD)
		wait->object = answer->owner_name;
}
