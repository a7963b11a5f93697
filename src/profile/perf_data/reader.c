/* Reading a perf.data: each record, in the order of time, goes to the part that it concerns. */
#include "base/duration.h"
#include "base/mapped_files.h"
#include "profile/perf_data/call_chain.h"
#include "profile/perf_data/container.h"
#include "profile/perf_data/queue.h"
#include "profile/perf_data/switches.h"
#include "profile/readers.h"

#include <inttypes.h>

/* In place of an event's index in the profile. */
enum { EVENT_IGNORED = -1, EVENT_MARKS_SWITCHES = -2 };

/* On PERF_RECORD_LOST_SAMPLES: the user's own filter dropped them. */
#define DROPPED_BY_FILTER (1U << 15)

struct reader {
	struct profile *profile;
	struct description description;
	struct tasks tasks;
	struct call_chains chains;
	struct deferrals deferrals;
	VECTOR(int) roles;  /* for each of the description's events */
	struct map counted; /* each counter's last value */
	uint64_t start, latest;
	uint64_t lost_in_buffers, lost_by_events, damaged;
};

static bool is_software(const struct perf_event_attr *attr, uint64_t config)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == config;
}

static bool samples_each_switch(const struct described_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	const char *tracepoint = "sched:sched_switch";

	return !attr->freq && attr->sample_period == 1 &&
	       (is_software(attr, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
		strncmp(description_event_name(event), tracepoint, strlen(tracepoint)) == 0);
}

static const struct arch *recorded_arch(struct reader *reader)
{
	const char *machine = reader->description.machine;
	bool is_i386 = machine && machine[0] == 'i' && machine[1] && strcmp(machine + 2, "86") == 0;
	const struct arch *arch = is_i386   ? &arch_i386
				  : machine ? arch_named(machine)
					    : arch_host();

	if (!arch)
		warnings_add(profile_warnings(reader->profile), WARNING_UNSUPPORTED_MACHINE,
			     "sonde can't unwind for %s, so only recorded call chains are shown",
			     machine);
	return arch;
}

/* In pipe mode the events are records too, so this waits until one is needed. */
static void adopt_events(struct reader *reader)
{
	const struct description *description = &reader->description;
	struct profile_facts *facts = profile_facts(reader->profile);

	facts->title = profile_text(reader->profile, description->command);
	facts->arch = reader->chains.arch = recorded_arch(reader);
	vector_each(event, &description->events)
		facts->has_states |= event->attr.context_switch;
	while (reader->roles.count < description->events.count) {
		const struct described_event *event =
			&description->events.items[reader->roles.count];
		const struct perf_event_attr *attr = &event->attr;
		int role = EVENT_IGNORED;

		if (facts->has_states && samples_each_switch(event)) {
			role = EVENT_MARKS_SWITCHES;
			facts->has_sleep_stacks |= !!(attr->sample_type & PERF_SAMPLE_CALLCHAIN);
		} else if (!is_software(attr, PERF_COUNT_SW_DUMMY)) {
			role = profile_add_event(reader->profile, description_event_name(event));
			facts->rate = facts->rate ?: attr->freq ? attr->sample_freq : 0;
			if (role == EVENT_IGNORED)
				warnings_add(
					profile_warnings(reader->profile), WARNING_TOO_MANY_EVENTS,
					"only the first %d events are read", PROFILE_EVENTS_MAX);
		}
		vector_push(&reader->roles, role);
	}
}

static void count_sample(struct reader *reader, int event, struct profile_sample sample)
{
	const struct perf_event_attr *attr = &reader->description.events.items[event].attr;

	if (is_software(attr, PERF_COUNT_SW_CPU_CLOCK) ||
	    is_software(attr, PERF_COUNT_SW_TASK_CLOCK))
		sample.duration = sample.period;
	else if (attr->freq && attr->sample_freq)
		sample.duration = NS_PER_S / attr->sample_freq;
	sample.event = reader->roles.items[event];
	if (sample.event >= 0)
		profile_add_sample(reader->profile, &sample);
}

/* A group's leader samples for all: each member is charged what it has counted since last time. */
static void count_group(struct reader *reader, const struct perf_event_attr *attr,
			const struct perf_sample *sample, struct profile_sample share)
{
	uint64_t format = attr->read_format;
	uint64_t times = format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
	size_t head = 1 + (size_t)__builtin_popcountll(times);

	for (struct cursor c = cursor_at(sample->counters, head * sizeof(uint64_t)); c.left;) {
		uint64_t value = cursor_u64(&c);
		uint64_t key[] = { cursor_u64(&c), attr->inherit ? (uint32_t)sample->tid : 0 };
		int event = description_find_event(&reader->description, key[0]);

		if (format & PERF_FORMAT_LOST)
			cursor_u64(&c);
		if (event < 0)
			continue;

		uint64_t *last =
			map_obtain(&reader->counted, key, sizeof(key), sizeof(*last), NULL);

		share.period = value - MIN(*last, value);
		*last = value;
		if (share.period)
			count_sample(reader, event, share);
	}
}

static void take_sample(struct reader *reader, int event, uint16_t misc,
			const struct perf_sample *sample, uint64_t time)
{
	const struct perf_event_attr *attr = &reader->description.events.items[event].attr;
	struct recorded_thread *thread = tasks_thread(&reader->tasks, sample->pid, sample->tid);
	uint64_t group_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID;

	switches_see_running(thread);
	if (reader->roles.items[event] == EVENT_MARKS_SWITCHES) {
		thread->stack_at_switch = call_chains_stack(&reader->chains, attr, misc, sample);
		return;
	}

	struct profile_sample share = {
		.thread = tasks_shown_thread(&reader->tasks, thread),
		.time = time,
		.period = sample->period
				  ?: attr->freq ? 1
						: attr->sample_period,
	};

	if (profile_wants_sample(reader->profile, time))
		share.stack = call_chains_stack(&reader->chains, attr, misc, sample);
	if (sample->counters.left && (attr->read_format & group_format) == group_format)
		count_group(reader, attr, sample, share);
	else
		count_sample(reader, event, share);
	/* A call stack kept in the branch records is no run of instructions. */
	if (sample->branches.left && profile_options(reader->profile)->branches &&
	    !(attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK))
		call_chains_add_branches(&reader->chains, sample, share.thread, time);
}

static bool take_kernel_symbol(struct reader *reader, struct cursor c)
{
	uint64_t start = cursor_u64(&c), size = cursor_u32(&c);
	bool is_removal = cursor_u32(&c) >> 16 & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
	const char *name = cursor_string(&c);

	if (name && !is_removal)
		kernel_add_function(reader->tasks.kernel, name, start, size);
	return name;
}

/* False if it is damaged. A record with no time is perf's account of what ran before it. */
static bool take_record(struct reader *reader, const struct perf_record *record, int event,
			const struct perf_sample *sample)
{
	struct tasks *tasks = &reader->tasks;
	uint64_t time = sample->time - MIN(reader->start, sample->time);
	struct recorded_thread *thread;
	struct cursor body = record->body;

	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		take_sample(reader, event, record->misc, sample, time);
		return true;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		switches_add(tasks, tasks_thread(tasks, sample->pid, sample->tid), time,
			     perf_switch_kind(record));
		return true;
	case PERF_RECORD_FORK:
		thread = tasks_fork(tasks, record);
		if (thread && sample->time)
			switches_start(thread, time);
		return thread;
	case PERF_RECORD_EXIT:
		thread = tasks_exit(tasks, record);
		if (thread) {
			switches_see_running(thread);
			switches_end(tasks, thread, time);
		}
		return thread;
	case PERF_RECORD_COMM:
		return tasks_comm(tasks, record);
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return tasks_mmap(tasks, record);
	case PERF_RECORD_KSYMBOL:
		return take_kernel_symbol(reader, body);
	case PERF_RECORD_LOST:
		cursor_u64(&body);
		reader->lost_in_buffers += cursor_u64(&body);
		return !body.failed;
	case PERF_RECORD_LOST_SAMPLES:
		reader->lost_by_events += record->misc & DROPPED_BY_FILTER ? 0 : cursor_u64(&body);
		return !body.failed;
	default:
		return true;
	}
}

static void deliver(void *context, const struct perf_record *record)
{
	struct reader *reader = context;
	struct perf_sample sample;
	int event = description_parse(&reader->description, record, &sample);

	if (reader->roles.count < reader->description.events.count)
		adopt_events(reader);
	if (event >= 0)
		reader->latest = MAX(reader->latest, sample.time);
	reader->damaged += event < 0 || !take_record(reader, record, event, &sample);
}

static void deliver_when_whole(void *context, const struct perf_record *record)
{
	struct reader *reader = context;
	struct perf_sample sample = { 0 };

	description_parse(&reader->description, record, &sample);
	/* Others may overtake it. */
	reader->start = reader->start ?: sample.time;
	deferrals_add(&reader->deferrals, record, &sample);
}

static struct error *read_records(struct reader *reader, struct container *container)
{
	struct record_queue queue = { .deliver = deliver_when_whole, .context = reader };
	struct perf_record record;
	struct perf_sample sample;
	struct error *err = NULL;

	while (!err && container_next(container, &record)) {
		if (record.type == RECORD_FINISHED_ROUND) {
			reader->chains.round++;
			record_queue_end_round(&queue);
		} else if (record.type >= RECORD_ATTR) {
			err = description_add_record(&reader->description, &record);
		} else if (description_parse(&reader->description, &record, &sample) >= 0) {
			record_queue_add(&queue, &record, sample.time);
		} else {
			/* A kind of record that is unknown here can't be called damaged. */
			reader->damaged += record.type < PERF_RECORD_MAX;
		}
	}
	record_queue_finish(&queue);
	deferrals_finish(&reader->deferrals);
	return err;
}

static struct error *conclude(struct reader *reader)
{
	struct profile_facts *facts = profile_facts(reader->profile);
	struct warnings *warnings = profile_warnings(reader->profile);

	if (reader->description.events.count == 0)
		return error_new(ERROR_CORRUPT, "it ends before its first event: record it again");
	adopt_events(reader);
	map_each(struct recorded_thread, thread, &reader->tasks.threads)
		switches_end(&reader->tasks, thread, reader->latest - reader->start);
	/* As it ends, perf repeats for each event what the buffers have already reported. */
	facts->lost_records = MAX(reader->lost_in_buffers, reader->lost_by_events);
	if (facts->lost_records)
		warnings_add(warnings, WARNING_LOST_RECORDS,
			     "perf lost %" PRIu64 " records: record with a larger -m or a lower -F",
			     facts->lost_records);
	call_chains_warn(&reader->chains);
	mapped_files_report(warnings);
	if (reader->damaged)
		warnings_add(warnings, WARNING_DAMAGED_PERF_DATA,
			     "%" PRIu64 " damaged records are left out", reader->damaged);
	return NULL;
}

struct error *perf_data_read(struct profile *profile, FILE *stream)
{
	struct warnings *warnings = profile_warnings(profile);
	struct location_pool *pool = module_store_locations(profile_modules(profile));
	struct reader reader = {
		.profile = profile,
		.tasks = { .profile = profile,
			   .description = &reader.description,
			   .kernel = kernel_new(&reader.description, pool, warnings) },
		.chains = { .tasks = &reader.tasks, .deferred = &reader.deferrals.chain },
		.deferrals = { .deliver = deliver, .context = &reader },
	};
	struct container *container;
	struct error *err = container_open(stream, &reader.description, warnings, &container);

	profile_facts(profile)->is_perf_data = true;
	err = err ?: read_records(&reader, container) ?: conclude(&reader);
	container_close(container);
	call_chains_release(&reader.chains);
	tasks_release(&reader.tasks);
	kernel_free(reader.tasks.kernel);
	description_release(&reader.description);
	vector_free(&reader.roles);
	map_free(&reader.counted);
	return err;
}
