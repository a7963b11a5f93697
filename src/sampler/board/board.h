/*
 * The board: the sink behind `top`, which keeps what each thread does now and has done lately.
 *
 * Spans can't tell what only a scene can: a proved deadlock, the process at a pipe's other end, how
 * long a wait had lasted before, and the tasks that are no threads. So the board says which
 * processes are due for a verdict, and keeps notes from those for as long as they hold.
 */
#pragma once

#include "analysis/verdict/verdict.h"
#include "base/duration.h"
#include "profile/span_sink.h"
#include "sampler/board/history.h"

/* A sleep of this length is what a thread is doing, and no longer just a part of that. */
#define LASTING_NS (200 * NS_PER_MS)

/* What a verdict saw of a task. */
struct note {
	struct wait wait;
	uint64_t began; /* the wait, at the latest */
	bool is_deadlocked, is_stopped;
};

struct board_thread {
	pid_t tid;
	char name[THREAD_NAME_SIZE];
	struct state state;
	uint64_t since;         /* 0 before its first span */
	struct state sleep;     /* the latest that was seen */
	uint32_t working_place; /* the latest on a CPU */
	struct history history; /* up to since */

	struct note note;
	uint32_t noted_wait; /* the id of its wait at that verdict; 0 if it has no note */
	uint64_t noted_at;   /* of the last verdict, with or without a note */
};

/* Tasks that are no threads, and have one stack. */
struct board_tasks {
	struct task_id first;
	size_t count;
	bool is_running;
	uint32_t place;
	struct note note;
};

struct board_process {
	pid_t pid;
	char name[THREAD_NAME_SIZE];
	char *command;           /* may be NULL */
	struct map threads;      /* struct board_thread, by id */
	struct history departed; /* of the threads that have ended */
	VECTOR(struct board_tasks) tasks;
	bool may_have_new_title, has_run_since_verdict, is_urgent;
	uint64_t verdict_at, verdict_pause;
};

struct board {
	struct span_sink sink;
	enum symbol_level symbols;
	uint64_t period_ns; /* of the histories */
	uint64_t start, now;
	struct map processes; /* struct board_process, by id */
	bool has_deadlock_moved;

	/* A span's stack is just the program's own frame. Each id is 1 more than an index. */
	struct map place_ids, wait_ids;
	VECTOR(const struct own_frame *) places;
	VECTOR(struct wait) waits;
};

/* It borrows from the sampler's module store. Its shares cover at least span_ns. */
struct board board_make(enum symbol_level symbols, uint64_t span_ns);
void board_release(struct board *board);

/* For a stack whose frames are named. 0 if it has none. */
uint32_t board_place_id(struct board *board, struct own_frame place);

/* Each is zeroed for the id 0. */
struct own_frame board_place(const struct board *board, uint32_t id);
struct wait board_wait(const struct board *board, uint32_t id);

/* The thread's note, or NULL if it has moved on since. */
const struct note *board_note(const struct board *board, const struct board_thread *thread);

/* What its time counts as. A verdict may have found that a wait is only idle. */
enum activity board_activity(const struct board *board, const struct board_thread *thread);

/* Adds the processes that are due for a verdict: the urgent ones, or all. */
void board_list_due(struct board *board, bool only_urgent, struct tid_list *pids);

/* Comes for each of those, whether or not a verdict was reached. */
void board_note_attempt(struct board *board, pid_t pid);

void board_take_verdict(struct board *board, const struct verdict *verdict);
