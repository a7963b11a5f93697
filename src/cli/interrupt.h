/* SIGINT and SIGTERM. */
#pragma once

/*
 * The first signal sets `interrupted`, and the work winds up with what it has. If the flag is
 * still set at a second signal, or two seconds later, sonde exits where it stands. So code for
 * which Ctrl-C is an ordinary ending clears the flag.
 */
void interrupt_catch_signals(void);
