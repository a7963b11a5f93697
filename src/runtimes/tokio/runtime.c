/* Rust's tokio, whose tasks can be listed only from full debug information. */
#include "runtimes/runtime.h"

const struct runtime tokio_runtime = {
	.name = "tokio",
	.library_prefixes = (const char *const[]){ "tokio::", "mio::", NULL },
	.worker_name = "tokio-r",
	.unseen_tasks = "tokio's tasks",
};
