/* SIGINT and SIGTERM. */
#pragma once

/*
 * The first signal sets `interrupted`, and the work winds up with what it has. If the flag is
 * still set at a second signal, or two seconds later, sonde exits where it stands. So code for
 * which Ctrl-C is an ordinary ending clears the flag.
 */
void interrupt_catch_signals(void);

/* For what must be undone even if sonde exits where it stands. act must be safe in a handler. */
void interrupt_set_last_act(void (*act)(void));
void interrupt_do_last_act(void);
