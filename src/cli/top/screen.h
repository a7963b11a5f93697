/* What `top` shows on a terminal, and what its keys do. */
#pragma once

#include "cli/session.h"
#include "sampler/board/table.h"

struct screen_line {
	const struct table_process *process;
	const struct table_row *row;
};

struct screen {
	struct session *session;
	enum stop_policy stop;
	struct table *table; /* borrowed */
	size_t refused;      /* how many processes may not be read */

	enum table_order order;
	struct map toggled; /* the pids of the processes that the user has opened or closed */
	char filter[64];
	bool is_typing, is_paused, is_over;

	VECTOR(struct screen_line) lines;
	size_t chosen, first_shown; /* among those */
	struct task_id followed;    /* the row that the user moved to; its pid is 0 before that */

	char *page; /* a text that covers the table, or NULL */
	size_t first_page_line;
	char *message; /* for the last line, until the next key; or NULL */
	size_t warnings_seen;
};

/* Comes after each change of the table. */
void screen_refresh(struct screen *screen);

/* Acts on the keys that have been pressed. */
void screen_take_keys(struct screen *screen);

void screen_release(struct screen *screen);

/* Lists the table's rows anew, and keeps the chosen one chosen. */
void screen_list_lines(struct screen *screen);
void screen_draw(struct screen *screen);

/* How many lines of the table, or of the page, have room. */
size_t screen_room(const struct screen *screen);

bool screen_is_open(const struct screen *screen, const struct table_process *process);
