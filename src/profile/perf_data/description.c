/* Reading a perf.data's events and feature sections, as perf.data-file-format.txt lays them out. */
#include "profile/perf_data/description.h"

#define EVENTS_MAX 4096
#define IDS_MAX (4 << 20)
#define UPDATE_NAME 2
#define BUILD_ID_ROOM 20
#define BUILD_ID_HAS_SIZE (1U << 15)

enum {
	FEATURE_BUILD_ID = 2,
	FEATURE_HOSTNAME = 3,
	FEATURE_OSRELEASE = 4,
	FEATURE_ARCH = 6,
	FEATURE_CMDLINE = 11,
	FEATURE_EVENT_DESC = 12,
	FEATURE_DIR_FORMAT = 24,
};

void description_release(struct description *description)
{
	vector_free(&description->events);
	map_free(&description->event_by_id);
	map_free(&description->build_ids);
	map_free(&description->texts);
}

struct error *description_add_event(struct description *description, struct cursor attr,
				    struct cursor ids)
{
	size_t index = description->events.count;

	if (attr.left < PERF_ATTR_SIZE_VER0)
		return error_new(ERROR_CORRUPT, "event %zu is damaged", index + 1);
	description->ids_listed += ids.left / sizeof(uint64_t);
	if (index == EVENTS_MAX || description->ids_listed > IDS_MAX)
		return error_new(ERROR_LIMIT, "it has over %d events or %d counters", EVENTS_MAX,
				 IDS_MAX);

	struct described_event *event = vector_append(&description->events);

	memcpy(&event->attr, attr.at, MIN(attr.left, sizeof(event->attr)));
	while (ids.left >= sizeof(uint64_t))
		*(size_t *)map_obtain_u64(&description->event_by_id, cursor_u64(&ids),
					  sizeof(index), NULL) = index;
	return NULL;
}

int description_find_event(const struct description *description, uint64_t id)
{
	const size_t *index = map_find_u64(&description->event_by_id, id);

	return index ? (int)*index : -1;
}

static const char *take_text(struct description *description, struct cursor *c)
{
	struct cursor room = cursor_slice(c, cursor_u32(c));

	return map_intern(&description->texts, cursor_string(&room));
}

static void add_build_id(struct description *description, const struct perf_record *record)
{
	struct cursor c = cursor_at(record->body, sizeof(pid_t));
	const void *bytes = cursor_take(&c, BUILD_ID_ROOM);
	uint8_t size = (uint8_t)cursor_u32(&c);
	const char *path = cursor_string(&c);
	unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;

	if (!path || mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
		return;

	struct build_id *id =
		map_obtain(&description->build_ids, path, strlen(path), sizeof(*id), NULL);

	id->size = record->misc & BUILD_ID_HAS_SIZE ? MIN(size, BUILD_ID_ROOM) : BUILD_ID_ROOM;
	memcpy(id->bytes, bytes, id->size);
}

/* What was recorded, if perf's arguments set it apart with "--"; else all of them. */
static void read_command(struct description *description, struct cursor c)
{
	SCOPED(vector_drop) VECTOR(char) line = { 0 };
	bool in_command = false;

	for (uint32_t count = MIN(cursor_u32(&c), c.left); count > 0; count--) {
		const char *word = take_text(description, &c);

		if (!word)
			break;
		if (!in_command && strcmp(word, "--") == 0) {
			in_command = true;
			line.count = 0;
			continue;
		}
		for (word = line.count ? word : lbasename(word); *word; word++)
			vector_push(&line, *word);
		vector_push(&line, ' ');
	}
	if (line.count) {
		*vector_last(&line) = '\0';
		description->command = map_intern(&description->texts, line.items);
	}
}

static void read_event_names(struct description *description, struct cursor c)
{
	uint32_t count = cursor_u32(&c), attr_size = cursor_u32(&c);

	for (uint32_t i = 0; i < count && i < description->events.count; i++) {
		cursor_take(&c, attr_size);

		uint64_t id_count = cursor_u32(&c);

		description->events.items[i].name = take_text(description, &c);
		cursor_take(&c, id_count * sizeof(uint64_t));
	}
}

bool description_wants_feature(uint64_t feature)
{
	return feature == FEATURE_DIR_FORMAT ||
	       (feature >= FEATURE_BUILD_ID && feature <= FEATURE_EVENT_DESC);
}

void description_add_feature(struct description *description, uint64_t feature,
			     struct cursor section)
{
	struct perf_record record;

	switch (feature) {
	case FEATURE_BUILD_ID:
		while (perf_record_next(&section, &record))
			add_build_id(description, &record);
		break;
	case FEATURE_HOSTNAME:
		description->host = take_text(description, &section);
		break;
	case FEATURE_OSRELEASE:
		description->kernel_release = take_text(description, &section);
		break;
	case FEATURE_ARCH:
		description->machine = take_text(description, &section);
		break;
	case FEATURE_CMDLINE:
		read_command(description, section);
		break;
	case FEATURE_EVENT_DESC:
		read_event_names(description, section);
		break;
	case FEATURE_DIR_FORMAT:
		description->is_one_of_many_files = cursor_u64(&section) > 0;
		break;
	default:
		break;
	}
}

static void update_event(struct description *description, struct cursor c)
{
	uint64_t kind = cursor_u64(&c);
	int index = description_find_event(description, cursor_u64(&c));

	if (kind == UPDATE_NAME && index >= 0)
		description->events.items[index].name =
			map_intern(&description->texts, cursor_string(&c));
}

struct error *description_add_record(struct description *description,
				     const struct perf_record *record)
{
	struct cursor c = record->body;

	if (record->type == RECORD_ATTR) {
		struct cursor size = cursor_at(c, offsetof(struct perf_event_attr, size));
		struct cursor attr = cursor_slice(&c, cursor_u32(&size));

		return description_add_event(description, attr, c);
	}
	if (record->type == RECORD_FEATURE) {
		uint64_t feature = cursor_u64(&c);

		description_add_feature(description, feature, c);
	} else if (record->type == RECORD_BUILD_ID) {
		add_build_id(description, record);
	} else if (record->type == RECORD_EVENT_UPDATE) {
		update_event(description, c);
	}
	return NULL;
}

const char *description_event_name(const struct described_event *event)
{
	static const char *const hardware[] = { "cycles",       "instructions", "cache-references",
						"cache-misses", "branches",     "branch-misses" };
	static const char *const software[] = { "cpu-clock", "task-clock", "page-faults",
						"context-switches", "cpu-migrations" };
	uint64_t config = event->attr.config;

	if (event->name)
		return event->name;
	if (event->attr.type == PERF_TYPE_HARDWARE && config < ARRAY_SIZE(hardware))
		return hardware[config];
	if (event->attr.type == PERF_TYPE_SOFTWARE && config < ARRAY_SIZE(software))
		return software[config];
	return "unknown";
}

int description_parse(const struct description *description, const struct perf_record *record,
		      struct perf_sample *out)
{
	const struct described_event *events = description->events.items;
	bool is_sample = record->type == PERF_RECORD_SAMPLE;
	typeof(perf_sample_parse) *parse = is_sample ? perf_sample_parse : perf_trailer_parse;

	if (description->events.count == 0)
		return -1;
	if (description->events.count == 1)
		return parse(&events[0].attr, record->body, out) ? 0 : -1;

	/* All events keep their id in one place, so any event's layout will find it. */
	struct perf_event_attr layout = events[0].attr;

	if (layout.sample_type & PERF_SAMPLE_IDENTIFIER)
		layout.sample_type = PERF_SAMPLE_IDENTIFIER;
	parse(&layout, record->body, out);

	/* The records that perf makes up for what ran before it have no id. */
	int index = out->id ? description_find_event(description, out->id) : 0;

	if (!is_sample)
		index = MAX(index, 0);
	return index >= 0 && parse(&events[index].attr, record->body, out) ? index : -1;
}
