/* A library to preload into a perf that lacks `--call-graph fp,defer`, which asks the kernel for
 * it. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/syscall.h>

/* Among the flags that follow read_format. */
#define DEFER_CALLCHAIN (UINT64_C(1) << 38)
#define DEFER_OUTPUT (UINT64_C(1) << 39)

long syscall(long number, long a, long b, long c, long d, long e, long f)
{
	long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
	struct perf_event_attr *attr = (struct perf_event_attr *)a;

	if (number == SYS_perf_event_open && (attr->sample_type & PERF_SAMPLE_CALLCHAIN))
		(&attr->read_format)[1] |= DEFER_CALLCHAIN | DEFER_OUTPUT;
	return real(number, a, b, c, d, e, f);
}
