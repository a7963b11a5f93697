/* Naming the descriptors that a wait is made on. */
#include "inspect/waits/decoder.h"

#include <poll.h>
#include <stdio.h>

/* Past this many, a poll's descriptors are counted and not named. */
#define POLLED_NAMES_MAX 2
#define SELECT_DESCRIPTORS_MAX 1024

struct known_descriptor {
	enum descriptor_kind kind;
	const char *name; /* NULL if the target doesn't tell */
};

static const struct known_descriptor *describe(struct wait_decoder *decoder, int fd)
{
	bool added;
	struct known_descriptor *known =
		map_obtain_u64(&decoder->descriptors, (uint32_t)fd, sizeof(*known), &added);
	struct descriptor descriptor;

	if (added && target_descriptor(decoder->target, fd, &descriptor)) {
		*known = (struct known_descriptor){ descriptor.kind,
						    wait_intern(decoder, descriptor.name) };
		free(descriptor.name);
	}
	return known;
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

	wait->has_descriptor = true;
	wait->descriptor = (int)call->arguments[0];
	wait->object = known->name;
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
	wait->has_descriptor = count == 1;
	wait->descriptor = fds[0];
	wait->object = text[0] ? wait_intern(decoder, text) : NULL;
}

void wait_decode_poll_set(const struct wait_call *call, struct wait *wait)
{
	size_t count = (uint32_t)call->arguments[1];
	struct pollfd set[POLLED_NAMES_MAX];
	int fds[POLLED_NAMES_MAX] = { 0 };

	if (!count)
		return;
	if (count <= POLLED_NAMES_MAX) {
		if (!wait_read(call, call->arguments[0], set, count * sizeof(*set)))
			return;
		for (size_t i = 0; i < count; i++)
			fds[i] = set[i].fd;
	}
	name_polled(call->decoder, fds, count, wait);
	/* This is how a library reads or writes a socket with a timeout. */
	if (count == 1 && call->site->errand && wait->object &&
	    describe(call->decoder, fds[0])->kind == DESCRIPTOR_SOCKET) {
		wait->kind = WAIT_SOCKET;
		wait->access = set[0].events & POLLIN ? ACCESS_READ : ACCESS_WRITE;
	}
}

void wait_decode_select_sets(const struct wait_call *call, struct wait *wait)
{
	size_t limit = MIN((uint32_t)call->arguments[0], SELECT_DESCRIPTORS_MAX), count = 0;
	uint8_t sets[2][SELECT_DESCRIPTORS_MAX / NBBY] = { 0 };
	int fds[POLLED_NAMES_MAX] = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(sets); i++)
		if (limit && call->arguments[1 + i] &&
		    !wait_read(call, call->arguments[1 + i], sets[i], howmany(limit, NBBY)))
			return;
	for (size_t fd = 0; fd < limit; fd++)
		if ((isset(sets[0], fd) || isset(sets[1], fd)) && count++ < POLLED_NAMES_MAX)
			fds[count - 1] = (int)fd;
	name_polled(call->decoder, fds, count, wait);
}
