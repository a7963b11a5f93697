/* Opening perf events on live threads, and emptying their rings. */
#include "targets/perf/event.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* More than a sample's header, time and registers take on any machine. */
#define SAMPLE_OVERHEAD 512

static struct perf_event_attr event_attributes(const struct perf_event_request *request)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = request->period_ns,
		.sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
		.sample_regs_user = arch_perf_register_mask(request->arch),
		.sample_stack_user = (uint32_t)MIN(request->stack_size, PERF_STACK_MAX) & ~7U,
		.disabled = 1,
		.exclude_hv = 1,
		.wakeup_events = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
		.sample_id_all = 1,
		.context_switch = request->follow,
		.mmap = request->follow,
		.task = request->follow,
		.comm = request->follow,
	};
}

static int open_descriptor(struct perf_event_attr *attr, pid_t tid)
{
	return (int)syscall(SYS_perf_event_open, attr, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

/* A control page, and a power of two of data pages. */
static size_t ring_size(const struct perf_event_attr *attr, unsigned capacity)
{
	size_t page = (size_t)getpagesize(), data = page;

	while (data < (size_t)capacity * (attr->sample_stack_user + SAMPLE_OVERHEAD))
		data *= 2;
	return page + data;
}

int perf_event_start(const struct perf_event_request *request, struct perf_event *out)
{
	struct perf_event event = { .attr = event_attributes(request) };

	event.fd = open_descriptor(&event.attr, request->tid);
	if (event.fd < 0 && (errno == EACCES || errno == EPERM)) {
		event.attr.exclude_kernel = 1;
		event.fd = open_descriptor(&event.attr, request->tid);
	}
	if (event.fd < 0)
		return errno;

	event.mapped_size = ring_size(&event.attr, request->capacity);
	event.ring = mmap(NULL, event.mapped_size, PROT_READ | PROT_WRITE, MAP_SHARED, event.fd, 0);
	if (event.ring == MAP_FAILED) {
		int number = errno == EPERM ? ENOMEM : errno;

		close(event.fd);
		return number;
	}
	if ((request->follow ? ioctl(event.fd, PERF_EVENT_IOC_ENABLE, 0)
			     : ioctl(event.fd, PERF_EVENT_IOC_REFRESH, 1)) != 0) {
		int number = errno;

		perf_event_close(&event);
		return number;
	}
	*out = event;
	return 0;
}

void perf_event_set_period(struct perf_event *event, uint64_t period_ns)
{
	ioctl(event->fd, PERF_EVENT_IOC_PERIOD, &period_ns);
}

bool perf_event_has_run(const struct perf_event *event)
{
	uint64_t count;

	return read(event->fd, &count, sizeof(count)) != sizeof(count) || count > 0;
}

void perf_event_close(struct perf_event *event)
{
	if (!event->ring)
		return;
	munmap(event->ring, event->mapped_size);
	close(event->fd);
	event->ring = NULL;
}

struct cursor perf_event_drain(struct perf_event *event, struct perf_buffer *buffer)
{
	struct perf_event_mmap_page *ring = event->ring;
	const uint8_t *data = (const uint8_t *)ring + ring->data_offset;
	uint64_t head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
	size_t size = MIN(head - ring->data_tail, ring->data_size);
	size_t start = ring->data_tail & (ring->data_size - 1);
	size_t before_wrap = MIN(size, ring->data_size - start);

	if (size == 0)
		return cursor_over(NULL, 0);
	vector_reserve(buffer, size);
	memcpy(buffer->items, data + start, before_wrap);
	memcpy(buffer->items + before_wrap, data, size - before_wrap);
	__atomic_store_n(&ring->data_tail, head, __ATOMIC_RELEASE);
	return cursor_over(buffer->items, size);
}
