/* The board at one instant, as rows. It borrows frames from the board, and nothing else. */
#pragma once

#include "sampler/board/board.h"

/* The most troubled first. */
enum standing {
	STANDING_DEADLOCKED,
	STANDING_BLOCKED,
	STANDING_STARVED,
	STANDING_BUSY,
	STANDING_PARENT, /* it waits for a child, or a thread, to end */
	STANDING_IDLE,
};
extern const char *const standing_names[];

enum table_order { ORDER_TROUBLE, ORDER_CPU, ORDER_AGE, ORDER_PID, ORDER_NAME };
extern const char *const table_order_names[];

struct table_row {
	struct task_id id; /* of a process, a thread, or the first of some other tasks */
	size_t count;      /* of those tasks */
	char *name;        /* a process's command line; NULL for those tasks */
	struct shares shares;
	unsigned cpu_percent; /* of one CPU */

	/* A process has these from the most troubled of its parts. */
	enum standing standing;
	struct own_frame place;
	struct wait wait; /* with its age */
	bool is_stopped;
};

struct table_process {
	struct table_row row;
	char name[THREAD_NAME_SIZE];
	VECTOR(struct table_row) parts;
};

/* A zeroed table is empty. */
struct table {
	VECTOR(struct table_process) processes;
	size_t threads;
	size_t counts[STANDING_IDLE + 1]; /* of processes */
	double time;                      /* seconds since the epoch */
	uint64_t span_ns;                 /* that the shares cover */
};

/* Reads the command lines that may have changed. */
struct table table_make(struct board *board);
void table_sort(struct table *table, enum table_order order);
void table_release(struct table *table);
