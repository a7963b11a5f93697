/* Choosing a command's targets, and accounting for those that can't be read. */
#include "cli/many/roster.h"

#include "base/duration.h"
#include "cli/watchdog.h"
#include "output/text.h"
#include "targets/live/family.h"

#include <unistd.h>

#define SEARCH_EVERY_NS NS_PER_S

const struct flag roster_flags[] = {
	{ .name = "children", .help = "also the descendants of each process" },
	{ "name", 0, FLAG_TEXT, "GLOB", "the processes with this name (repeatable)", NULL },
	{ "cgroup", 0, FLAG_TEXT, "PATH",
	  "the processes in this cgroup or systemd unit, and below it (repeatable)", NULL },
	{ .name = "all", .help = "every process; no thread is stopped unless --stop asks for it" },
	{ 0 },
};

void roster_choose_all(struct arguments *args)
{
	const struct flag *flag = roster_flags;

	while (strcmp(flag->name, "all") != 0)
		flag++;
	arguments_add(args, flag, "");
}

static struct process_search search_of(const struct arguments *args)
{
	return (struct process_search){ .all = arguments_has(args, "all"),
					.names = arguments_all(args, "name"),
					.cgroups = arguments_all(args, "cgroup") };
}

bool roster_is_searched(const struct arguments *args)
{
	struct process_search search = search_of(args);

	return !process_search_is_empty(&search);
}

static void add_entry(struct roster *roster, const char *spec, enum origin origin)
{
	vector_push(&roster->entries, (struct roster_entry){ map_intern(&roster->specs, spec),
							     session_spec_pid(spec), origin });
}

void roster_add(struct roster *roster, const char *spec)
{
	add_entry(roster, spec, ORIGIN_GIVEN);
}

static void add_once(struct roster *roster, pid_t pid, enum origin origin)
{
	SCOPED(memory_drop) char *spec = xasprintf("%d", pid);

	if (pid != getpid() && !map_find(&roster->specs, spec, strlen(spec)))
		add_entry(roster, spec, origin);
}

static struct error *no_match_error(const struct process_search *search)
{
	struct text wanted = { 0 };

	for (const char *const *name = search->names; name && *name; name++)
		text_add(&wanted, "%sis named '%s'", wanted.length ? " or " : "", *name);
	for (const char *const *cgroup = search->cgroups; cgroup && *cgroup; cgroup++)
		text_add(&wanted, "%sis in the cgroup '%s'", wanted.length ? " or " : "", *cgroup);

	SCOPED(memory_drop) char *words = text_take(&wanted);

	if (search->all)
		return error_new(ERROR_NOT_FOUND, "/proc shows no other process than this sonde");
	return error_new(ERROR_NOT_FOUND, "no process %s; `ps -eo pid,comm,cgroup` lists them",
			 words);
}

struct error *roster_search(struct roster *roster, const struct arguments *args)
{
	SCOPED(vector_drop) struct tid_list pids = { 0 };

	roster->search = search_of(args);
	roster->search_due = clock_now() + SEARCH_EVERY_NS;
	process_search_run(&roster->search, &pids);
	vector_each(pid, &pids) {
		add_once(roster, *pid, ORIGIN_FOUND);
		map_obtain_u64(&roster->offered, (uint64_t)*pid, 0, NULL);
	}
	return roster->entries.count || process_search_is_empty(&roster->search)
		       ? NULL
		       : no_match_error(&roster->search);
}

void roster_add_descendants(struct roster *roster)
{
	for (size_t i = 0; i < roster->entries.count && !roster->search.all; i++) {
		SCOPED(vector_drop) struct tid_list pids = { 0 };
		struct roster_entry parent = roster->entries.items[i];

		family_children(parent.pid, &pids);
		vector_each(pid, &pids)
			add_once(roster, *pid, MAX(parent.origin, ORIGIN_DESCENDANT));
	}
}

void roster_release(struct roster *roster)
{
	vector_free(&roster->entries);
	map_free(&roster->specs);
	map_free(&roster->offered);
}

void roster_report(struct session *session, struct roster *roster, const struct roster_entry *entry,
		   struct error *err)
{
	if (err && entry->origin != ORIGIN_GIVEN && err->code == ERROR_NOT_FOUND) {
		roster->vanished++;
		error_free(err);
	} else if (err && entry->origin == ORIGIN_FOUND && err->code == ERROR_PERMISSION) {
		roster->refused++;
		error_free(err);
	} else {
		session_report(session, err);
	}
}

struct error *roster_conclude(struct session *session, const struct roster *roster)
{
	size_t refused = roster->refused;
	SCOPED(memory_drop)
	char *words = xasprintf("%zu process%s could not be read for lack of permission; %s",
				refused, plural_es(refused),
				geteuid() ? "run sonde with sudo to see them all"
					  : "`sonde PID` gives the reason for each");

	if (refused + roster->vanished == roster->entries.count)
		return refused ? error_new(ERROR_PERMISSION, "%s", words)
			       : error_new(ERROR_NOT_FOUND,
					   "the processes that were found have ended, or have no "
					   "such thread or task");
	if (refused)
		session_print_warning(session, words);
	return NULL;
}

struct error *roster_open(struct session *session, struct roster *roster, struct sampler *sampler)
{
	size_t opened = 0;

	roster->refused = roster->vanished = 0;
	vector_each(entry, &roster->entries) {
		if (watchdog_was_wedged(entry->pid)) {
			session_raise_status(session, EXIT_CUT_SHORT);
			continue;
		}
		watchdog_guard_one_of_many(entry->pid, clock_now() + LIVE_TIMEOUT_NS);

		struct error *err = sampler_open(sampler, entry->pid);

		watchdog_set(DEADLINE_NEVER);
		if (err && roster->entries.count == 1)
			return err;
		opened += !err;
		roster_report(session, roster, entry, err);
	}
	return roster_conclude(session, roster)
		       ?: opened ? NULL
				 : error_new(ERROR_NOT_FOUND, "none of the processes can be read");
}

void roster_open_newcomers(struct roster *roster, struct sampler *sampler)
{
	if (clock_now() < roster->search_due)
		return;

	SCOPED(vector_drop) struct tid_list pids = { 0 };
	SCOPED(map_free) struct map earlier = roster->offered;

	roster->search_due = clock_now() + SEARCH_EVERY_NS;
	roster->offered = (struct map){ 0 };
	process_search_run(&roster->search, &pids);
	vector_each(pid, &pids) {
		map_obtain_u64(&roster->offered, (uint64_t)*pid, 0, NULL);
		if (!map_find_u64(&earlier, (uint64_t)*pid) && !watchdog_was_wedged(*pid))
			error_free(sampler_open(sampler, *pid));
	}
}
