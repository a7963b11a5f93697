/* The whole terminal, through ncurses, which is loaded only now. There is one at a time. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

/* Any other key is its byte. */
enum key {
	PRESSED_NOTHING = -1,
	PRESSED_ENTER = '\n',
	PRESSED_ESCAPE = 27,
	PRESSED_ERASE = 127,
	PRESSED_UP = 256,
	PRESSED_DOWN,
	PRESSED_LEFT,
	PRESSED_RIGHT,
	PRESSED_PAGE_UP,
	PRESSED_PAGE_DOWN,
	PRESSED_HOME,
	PRESSED_END,
	PRESSED_OTHER, /* or the size has changed */
	PRESSED_HANG_UP,
};

struct display_size {
	size_t columns, lines;
};

/* From here on, whatever ends sonde gives the terminal back first. */
struct error *display_open(bool color);
void display_close(void);

struct display_size display_size(void);

/* Shows what a sink with colour wrote. Each line is cut at the edge, and one may be highlighted. */
void display_show(const char *text, size_t highlighted);

/* It does not wait. */
int display_read_key(void);
