/* Naming the descriptors that a wait is made on. */
#include "inspect/waits/decoder.h"

#include <poll.h>
#include <stdio.h>

/* Past this many, a poll's descriptors are counted and not named. */
#define POLLED_NAMES_MAX 2
/* Past this many, it is an event loop's. */
#define POLLED_READ_MAX 4
#define SELECT_DESCRIPTORS_MAX 1024

struct known_descriptor {
	enum descriptor_kind kind;
	const char *name; /* NULL if the target doesn't tell */
	enum socket_role role;
	struct socket_queues queues;
	bool spoke_last;
};

static const struct known_descriptor *describe(struct wait_decoder *decoder, int fd)
{
	bool added;
	struct known_descriptor *known =
		map_obtain_u64(&decoder->descriptors, (uint32_t)fd, sizeof(*known), &added);
	struct descriptor descriptor;

	if (added && target_descriptor(decoder->target, fd, &descriptor)) {
		*known = (struct known_descriptor){ descriptor.kind,
						    wait_intern(decoder, descriptor.name),
						    descriptor.role, descriptor.queues,
						    descriptor.spoke_last };
		free(descriptor.name);
	}
	return known;
}

static void take_descriptor(const struct known_descriptor *known, int fd, struct wait *wait)
{
	wait->has_descriptor = true;
	wait->descriptor = fd;
	wait->object = known->name;
	wait->socket_role = known->role;
	wait->queues = known->queues;
}

void wait_decode_descriptor(const struct wait_call *call, struct wait *wait)
{
	static const enum wait_kind kinds[] = {
		[DESCRIPTOR_FILE] = WAIT_FILE,
		[DESCRIPTOR_PIPE] = WAIT_PIPE,
		[DESCRIPTOR_SOCKET] = WAIT_SOCKET,
		[DESCRIPTOR_OTHER] = WAIT_OTHER,
	};
	const struct known_descriptor *known = describe(call->decoder, (int)call->arguments[0]);

	take_descriptor(known, (int)call->arguments[0], wait);
	wait->idle |= wait_awaits_request(wait);
	if (!known->name || wait->kind != WAIT_OTHER)
		return;
	wait->kind = kinds[known->kind];
	/* An eventfd, a timerfd, a signalfd and the like carry events, not data. */
	if (known->kind == DESCRIPTOR_OTHER && wait->access == ACCESS_READ)
		wait->idle = true;
}

static void name_polled(struct wait_decoder *decoder, const int *fds, size_t count,
			struct wait *wait)
{
	char text[512] = "";

	if (count > POLLED_NAMES_MAX)
		snprintf(text, sizeof(text), "%zu descriptors", count);
	for (size_t i = 0; count <= POLLED_NAMES_MAX && i < count; i++) {
		const char *name = describe(decoder, fds[i])->name;
		size_t used = strlen(text);

		if (name)
			snprintf(text + used, sizeof(text) - used, "%s%s", used ? ", " : "", name);
	}
	wait->object = text[0] ? wait_intern(decoder, text) : NULL;
}

/* The descriptors of a poll or a select, as far as they are looked into. */
struct polled {
	size_t count;
	int fds[POLLED_READ_MAX];
	bool for_reading[POLLED_READ_MAX];
};

/* Whether the peer has been sent something, and has not read it or has not answered. */
static bool is_unanswered(const struct known_descriptor *known)
{
	return known->role == SOCKET_CLIENT &&
	       (known->spoke_last || known->queues.unread || known->queues.unsent);
}

/*
 * A poll is how a library reads or writes a socket with a timeout, often beside a descriptor of its
 * own by which it can be woken. Gives that socket's place, or -1 if this is no such poll.
 */
static int find_connection(const struct wait_call *call, const struct polled *polled)
{
	int found = -1;

	if (polled->count > POLLED_READ_MAX || (call->site->loop && !call->site->is_callback))
		return -1;
	for (size_t i = 0; i < polled->count; i++) {
		const struct known_descriptor *known = describe(call->decoder, polled->fds[i]);

		if (known->kind != DESCRIPTOR_SOCKET ||
		    (polled->count > 1 && known->role == SOCKET_OTHER))
			continue;
		if (found >= 0 || known->role == SOCKET_LISTENING ||
		    !(call->site->errand || is_unanswered(known)))
			return -1;
		found = (int)i;
	}
	return found;
}

static void decode_polled(const struct wait_call *call, const struct polled *polled,
			  struct wait *wait)
{
	int connection = find_connection(call, polled), only = MAX(connection, 0);

	name_polled(call->decoder, polled->fds, polled->count, wait);
	if (connection >= 0 || polled->count == 1)
		take_descriptor(describe(call->decoder, polled->fds[only]), polled->fds[only],
				wait);
	if (connection < 0)
		return;
	wait->kind = WAIT_SOCKET;
	wait->access = polled->for_reading[connection] ? ACCESS_READ : ACCESS_WRITE;
	wait->idle = wait_awaits_request(wait);
}

void wait_decode_poll_set(const struct wait_call *call, struct wait *wait)
{
	struct polled polled = { .count = (uint32_t)call->arguments[1] };
	struct pollfd set[POLLED_READ_MAX];

	if (!polled.count)
		return;
	if (polled.count <= POLLED_READ_MAX) {
		if (!wait_read(call, call->arguments[0], set, polled.count * sizeof(*set)))
			return;
		for (size_t i = 0; i < polled.count; i++) {
			polled.fds[i] = set[i].fd;
			polled.for_reading[i] = !(set[i].events & POLLOUT);
		}
	}
	decode_polled(call, &polled, wait);
}

void wait_decode_select_sets(const struct wait_call *call, struct wait *wait)
{
	size_t limit = MIN((uint32_t)call->arguments[0], SELECT_DESCRIPTORS_MAX);
	uint8_t sets[2][SELECT_DESCRIPTORS_MAX / NBBY] = { 0 };
	struct polled polled = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(sets); i++)
		if (limit && call->arguments[1 + i] &&
		    !wait_read(call, call->arguments[1 + i], sets[i], howmany(limit, NBBY)))
			return;
	for (size_t fd = 0; fd < limit; fd++) {
		if (!(isset(sets[0], fd) || isset(sets[1], fd)) ||
		    polled.count++ >= POLLED_READ_MAX)
			continue;
		polled.fds[polled.count - 1] = (int)fd;
		polled.for_reading[polled.count - 1] = !isset(sets[1], fd);
	}
	decode_polled(call, &polled, wait);
}
