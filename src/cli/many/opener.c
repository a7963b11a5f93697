/* Opening processes ahead of their turn, on a helper thread. */
#include "cli/many/opener.h"

#include "base/file.h"
#include "base/helper.h"

#include <fcntl.h>

#define WORTH_A_THREAD 16
/* The caller would reach a nearer one before it was open, and a further one would go stale. */
#define LEAD_MIN 3
#define LEAD_MAX 16
/* The first look takes as long as many others, since it opens the debug info that they share. */
#define LEAD_AT_FIRST 96
#define DESCRIPTORS_PER_PROCESS 2
#define DESCRIPTORS_SPARE 64

struct slot {
	pid_t pid;
	struct target *target; /* NULL unless the helper has opened it */
};

struct opener {
	struct target_context context;
	pthread_mutex_t lock;
	pthread_cond_t has_room;
	VECTOR(struct slot) slots;
	size_t taken;   /* the index after the caller's last */
	size_t next;    /* the helper's */
	unsigned users; /* the helper may be stuck in a read, so whichever ends last frees this */
	bool has_begun;
};

struct opener *opener_new(const struct tid_list *pids, const struct target_context *context)
{
	struct opener *opener = xmalloc(sizeof(*opener));

	*opener = (struct opener){ .context = *context,
				   .lock = PTHREAD_MUTEX_INITIALIZER,
				   .has_room = PTHREAD_COND_INITIALIZER,
				   .users = 1 };
	vector_each(pid, pids)
		vector_push(&opener->slots, (struct slot){ .pid = *pid });
	return opener;
}

/* Called with the lock held. */
static void leave(struct opener *opener)
{
	bool is_last = --opener->users == 0;

	pthread_mutex_unlock(&opener->lock);
	if (!is_last)
		return;
	vector_each(slot, &opener->slots)
		target_close(slot->target);
	vector_free(&opener->slots);
	free(opener);
}

/* Called with the lock held. A failure is left for the caller to meet again. */
static void open_slot(struct opener *opener, size_t index)
{
	struct slot *slot = &opener->slots.items[index];
	struct target *t = NULL;

	pthread_mutex_unlock(&opener->lock);
	if (slot->pid)
		error_free(process_open(slot->pid, &opener->context, &t));
	pthread_mutex_lock(&opener->lock);
	if (index >= opener->taken)
		slot->target = t;
	else
		target_close(t);
}

static void *open_ahead(void *context)
{
	struct opener *opener = context;

	memory_expect(opener->slots.count * PROCESS_BYTES_TYPICAL);
	pthread_mutex_lock(&opener->lock);
	while ((opener->next = MAX(opener->next, opener->taken + LEAD_MIN)) < opener->slots.count) {
		if (opener->next > MAX(opener->taken + LEAD_MAX, LEAD_AT_FIRST))
			pthread_cond_wait(&opener->has_room, &opener->lock);
		else
			open_slot(opener, opener->next++);
	}
	leave(opener);
	return NULL;
}

/* A table of descriptors that threads share takes milliseconds to grow. */
static void reserve_descriptors(size_t count)
{
	SCOPED(fd_drop) UNUSED int highest = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, (int)count);
}

/* Called with the lock held. */
static void begin(struct opener *opener)
{
	pthread_t helper;

	opener->has_begun = true;
	if (opener->slots.count < WORTH_A_THREAD)
		return;
	reserve_descriptors(opener->slots.count * DESCRIPTORS_PER_PROCESS + DESCRIPTORS_SPARE);
	if (helper_start(&helper, open_ahead, opener)) {
		opener->users++;
		pthread_detach(helper);
	}
}

struct error *opener_take(struct opener *opener, size_t index, struct target **out)
{
	struct slot *slot = &opener->slots.items[index];

	pthread_mutex_lock(&opener->lock);
	opener->taken = index + 1;
	/* No sooner: the watchdog, as it starts, gives its caller descriptors of its own. */
	if (!opener->has_begun)
		begin(opener);
	if (opener->next <= opener->taken + LEAD_MAX / 2)
		pthread_cond_signal(&opener->has_room);
	*out = TAKE(slot->target);
	pthread_mutex_unlock(&opener->lock);
	return *out ? NULL : process_open(slot->pid, &opener->context, out);
}

void opener_free(struct opener *opener)
{
	pthread_mutex_lock(&opener->lock);
	opener->taken = opener->slots.count;
	pthread_cond_signal(&opener->has_room);
	leave(opener);
}
