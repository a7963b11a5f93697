/* libuv, libevent and GLib loops, each in three threads: "LOOP.idle" has nothing to do,
 * "LOOP.sleep" sleeps in a callback, and "LOOP.poll" polls in one.
 */
#define _GNU_SOURCE
#include "frames.h"
#include "named_threads.h"

#include <event2/event.h>
#include <glib.h>
#include <poll.h>
#include <uv.h>

#define HOUR 3600

static int is_named(const char *suffix)
{
	char name[16];

	prctl(PR_GET_NAME, name);
	return strstr(name, suffix) != NULL;
}

FRAME static void stall(void)
{
	if (is_named(".sleep"))
		sleep(HOUR);
	else
		poll(NULL, 0, -1);
	NO_TAIL_CALL();
}

static int delay_s(void)
{
	return is_named(".idle") ? HOUR : 0;
}

static void on_uv_timer(uv_timer_t *timer)
{
	(void)timer;
	stall();
}

static void run_uv(void)
{
	uv_loop_t loop;
	uv_timer_t timer;

	uv_loop_init(&loop);
	uv_timer_init(&loop, &timer);
	uv_timer_start(&timer, on_uv_timer, 1000 * delay_s(), 0);
	uv_run(&loop, UV_RUN_DEFAULT);
}

static void on_event(evutil_socket_t fd, short what, void *context)
{
	(void)fd, (void)what, (void)context;
	stall();
}

static void run_libevent(void)
{
	struct event_base *base = event_base_new();

	evtimer_add(evtimer_new(base, on_event, NULL), &((struct timeval){ delay_s(), 0 }));
	event_base_dispatch(base);
}

static gboolean on_glib_timeout(gpointer context)
{
	stall();
	return context != NULL;
}

static void run_glib(void)
{
	GMainContext *context = g_main_context_new();
	GSource *timer = g_timeout_source_new(1000 * delay_s());

	g_source_set_callback(timer, on_glib_timeout, NULL, NULL);
	g_source_attach(timer, context);
	g_main_loop_run(g_main_loop_new(context, FALSE));
}

int main(void)
{
	static const struct named_job loops[] = {
		{ "uv.idle", run_uv },           { "uv.sleep", run_uv },
		{ "uv.poll", run_uv },           { "event.idle", run_libevent },
		{ "event.sleep", run_libevent }, { "event.poll", run_libevent },
		{ "glib.idle", run_glib },       { "glib.sleep", run_glib },
		{ "glib.poll", run_glib },
	};

	for (size_t i = 0; i < sizeof(loops) / sizeof(*loops); i++)
		start_thread(loops[i].name, loops[i].run);
	announce_ready();
	for (;;)
		pause();
}
