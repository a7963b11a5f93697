/* Telling what a stop did to a system call, from the registers that the thread stopped with. */
#include "targets/live/process.h"

#include "base/file.h"
#include "base/names.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/socket.h>

/* The results, private to the kernel, with which a call asks to be restarted. */
#define RESTART_FIRST (-516)
#define RESTART_LAST (-512)

/* The most that one call transfers. */
#define TRANSFER_MAX 0x7ffff000

/* These fail with EINTR on any stop, before they have done anything. Never close. */
static const char *const restartable[] = {
	"epoll_wait",
	"epoll_pwait",
	"epoll_pwait2",
	"rt_sigtimedwait",
	"rt_sigtimedwait_time64",
	"semop",
	"semtimedop",
	"semtimedop_time64",
	"io_getevents",
	"io_uring_enter",
	"accept",
	"accept4",
	"connect",
	"read",
	"readv",
	"recvfrom",
	"recvmsg",
	"recvmmsg",
	"write",
	"writev",
	"sendto",
	"sendmsg",
	"sendmmsg",
	"sendfile",
	"splice",
	"socketcall",
	NULL,
};

enum { NO_FLAGS = -1 };

/* These return early with a part of the work done. */
static const struct transfer {
	const char *name;
	enum { SIZE_COUNT, SIZE_VECTOR, SIZE_MESSAGE } form;
	int size_argument;
	enum { WHOLE_ALWAYS, WHOLE_IF_BLOCKING, WHOLE_IF_WAITALL, WHOLE_IF_DEVICE } whole;
	int flags_argument;
} transfers[] = {
	{ "write", SIZE_COUNT, 2, WHOLE_IF_BLOCKING, NO_FLAGS },
	{ "writev", SIZE_VECTOR, 1, WHOLE_IF_BLOCKING, NO_FLAGS },
	{ "sendto", SIZE_COUNT, 2, WHOLE_IF_BLOCKING, 3 },
	{ "sendmsg", SIZE_MESSAGE, 1, WHOLE_IF_BLOCKING, 2 },
	{ "sendfile", SIZE_COUNT, 3, WHOLE_IF_BLOCKING, NO_FLAGS },
	{ "recvfrom", SIZE_COUNT, 2, WHOLE_IF_WAITALL, 3 },
	{ "recvmsg", SIZE_MESSAGE, 1, WHOLE_IF_WAITALL, 2 },
	{ "read", SIZE_COUNT, 2, WHOLE_IF_DEVICE, NO_FLAGS },
	{ "getrandom", SIZE_COUNT, 1, WHOLE_ALWAYS, NO_FLAGS },
	{ "io_getevents", SIZE_COUNT, 1, WHOLE_ALWAYS, NO_FLAGS },
};

static uint64_t vector_bytes(struct target *t, uint64_t vector, uint64_t count)
{
	uint64_t word = t->info.arch->word_size, total = 0, length;

	for (uint64_t i = 0; i < MIN(count, IOV_MAX); i++)
		if (target_read_word(t, vector + (2 * i + 1) * word, &length))
			total += length;
	return total;
}

static uint64_t size_asked(struct target *t, const struct transfer *transfer,
			   const struct system_call *call)
{
	const uint64_t *size = &call->arguments[transfer->size_argument];
	uint64_t word = t->info.arch->word_size, vector, count;

	if (transfer->form == SIZE_COUNT)
		return *size;
	if (transfer->form == SIZE_VECTOR)
		return vector_bytes(t, size[0], size[1]);
	if (!target_read_word(t, *size + 2 * word, &vector) ||
	    !target_read_word(t, *size + 3 * word, &count))
		return 0;
	return vector_bytes(t, vector, count);
}

static bool is_blocking(const struct process *process, pid_t tid, int fd)
{
	char name[32], text[256];

	snprintf(name, sizeof(name), "fdinfo/%d", fd);
	process_read_task_file(process, tid, name, text, sizeof(text));
	return !(strtoul(proc_status_field(text, "flags"), NULL, 8) & O_NONBLOCK);
}

static bool is_endless_device(const struct process *process, pid_t tid, int fd)
{
	static const char *const devices[] = { "/dev/zero", "/dev/urandom", "/dev/random", NULL };
	char link[48], path[16] = "";

	snprintf(link, sizeof(link), "%d/fd/%d", tid, fd);
	return readlinkat(process->tasks, link, path, sizeof(path) - 1) > 0 &&
	       names_find(devices, path) >= 0;
}

static bool would_be_whole(const struct process *process, pid_t tid,
			   const struct transfer *transfer, const struct system_call *call)
{
	uint64_t flags = transfer->flags_argument == NO_FLAGS
				 ? 0
				 : call->arguments[transfer->flags_argument];
	int fd = (int)call->arguments[0];

	if (transfer->whole == WHOLE_ALWAYS)
		return true;
	if (transfer->whole == WHOLE_IF_DEVICE)
		return is_endless_device(process, tid, fd);
	if (transfer->whole == WHOLE_IF_WAITALL && !(flags & MSG_WAITALL))
		return false;
	return !(flags & MSG_DONTWAIT) && is_blocking(process, tid, fd);
}

enum call_fate process_call_fate(struct process *process, pid_t tid,
				 const struct kernel_registers *stopped)
{
	const struct system_call *call = &stopped->call;
	int64_t result = stopped->call_result;

	if (!call->active)
		return CALL_FINISHED;
	if (result >= RESTART_FIRST && result <= RESTART_LAST)
		return CALL_RESUMES;

	const char *name = arch_call_name(process->target.info.arch, call->number);

	if (result == -EINTR)
		return names_find(restartable, name) >= 0 ? CALL_RESTARTABLE : CALL_CUT_SHORT;
	for (size_t i = 0; name && result > 0 && i < ARRAY_SIZE(transfers); i++)
		if (strcmp(transfers[i].name, name) == 0 && result < TRANSFER_MAX &&
		    (uint64_t)result < size_asked(&process->target, &transfers[i], call) &&
		    would_be_whole(process, tid, &transfers[i], call))
			return CALL_CUT_SHORT;
	return CALL_FINISHED;
}

bool process_stop_ends_call(struct process *process, const struct system_call *call)
{
	const char *name = arch_call_name(process->target.info.arch, call->number);
	struct descriptor descriptor;

	if (!call->active || names_find(restartable, name) < 0)
		return false;
	if (strcmp(name, "read") != 0 ||
	    !target_descriptor(&process->target, (int)call->arguments[0], &descriptor))
		return true;
	free(descriptor.name);
	return descriptor.kind != DESCRIPTOR_PIPE;
}
