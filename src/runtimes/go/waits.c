/* Telling a goroutine's wait from the functions that parked it, and from their arguments. */
#include "runtimes/go/waits.h"

#include "runtimes/go/code.h"
#include "symbols/names/listing.h"

#include <inttypes.h>

/* The most frames between the parking and the function that asked for it. */
#define WAIT_DEPTH_MAX 8
#define CASES_SHOWN 3
#define CASES_MAX 65536

enum object { OBJECT_NONE, OBJECT_CHANNEL, OBJECT_CASES, OBJECT_SYNC, OBJECT_DESCRIPTOR };

/* The first that fits is taken. */
static const struct wait_rule {
	const char
		*parker; /* among the innermost functions; its first argument leads to the object */
	const char *caller; /* must be among them too; may be NULL */
	const char *what;
	enum wait_kind kind;
	enum wait_access access;
	enum object object;
	bool idle;
	int8_t offset; /* of the argument within the object */
} rules[] = {
#define SEMAPHORE "runtime.semacquire1"
#define POLLER "internal/poll.runtime_pollWait"
	{ "runtime.chanrecv", NULL, "chan receive", WAIT_CHANNEL, ACCESS_READ, OBJECT_CHANNEL, true,
	  0 },
	{ "runtime.chansend", NULL, "chan send", WAIT_CHANNEL, ACCESS_WRITE, OBJECT_CHANNEL, false,
	  0 },
	{ "runtime.selectgo", NULL, "select", WAIT_CHANNEL, ACCESS_NONE, OBJECT_CASES, true, 0 },
	{ "runtime.block", NULL, "select", WAIT_CHANNEL, ACCESS_NONE, OBJECT_CASES, true, 0 },
	{ "time.Sleep", NULL, "time.Sleep", WAIT_SLEEP, ACCESS_NONE, OBJECT_NONE, true, 0 },
	/* Writers queue on the Mutex that starts an RWMutex. The first waits for the readers. */
	{ SEMAPHORE, "sync.(*Mutex).lockSlow", "sync.Mutex", WAIT_MUTEX, ACCESS_NONE, OBJECT_SYNC,
	  false, 4 },
	{ SEMAPHORE, "internal/sync.(*Mutex).lockSlow", "sync.Mutex", WAIT_MUTEX, ACCESS_NONE,
	  OBJECT_SYNC, false, 4 },
	{ SEMAPHORE, "sync.(*RWMutex).Lock", "sync.RWMutex", WAIT_RWLOCK, ACCESS_WRITE, OBJECT_SYNC,
	  false, 8 },
	{ SEMAPHORE, "sync.(*RWMutex).RLock", "sync.RWMutex", WAIT_RWLOCK, ACCESS_READ, OBJECT_SYNC,
	  false, 12 },
	{ SEMAPHORE, "sync.(*WaitGroup).Wait", "sync.WaitGroup", WAIT_BARRIER, ACCESS_NONE,
	  OBJECT_SYNC, true, 8 },
	{ "sync.(*Cond).Wait", "sync.runtime_notifyListWait", "sync.Cond", WAIT_CONDVAR,
	  ACCESS_NONE, OBJECT_SYNC, true, 0 },
	{ POLLER, "internal/poll.(*FD).Accept", "IO wait", WAIT_ACCEPT, ACCESS_NONE,
	  OBJECT_DESCRIPTOR, true, 0 },
	{ POLLER, "net.(*netFD).connect", "IO wait", WAIT_SOCKET, ACCESS_CONNECT, OBJECT_DESCRIPTOR,
	  false, 0 },
	{ POLLER, "internal/poll.(*pollDesc).waitWrite", "IO wait", WAIT_SOCKET, ACCESS_WRITE,
	  OBJECT_DESCRIPTOR, false, 0 },
	{ POLLER, NULL, "IO wait", WAIT_SOCKET, ACCESS_READ, OBJECT_DESCRIPTOR, true, 0 },
};

/* The index of the frame that has the call, inlined or not; or SIZE_MAX. */
static size_t find_call(const struct go_stack *stack, const char *function)
{
	for (size_t i = 0; i < MIN(stack->frames.count, WAIT_DEPTH_MAX); i++)
		for (const struct location *call =
			     go_names_at(stack->go, stack->frames.items[i].site->address);
		     call; call = call->caller)
			if (strcmp(call->function, function) == 0)
				return i;
	return SIZE_MAX;
}

struct wait_reading go_wait_reading(const struct go_stack *stack)
{
	for (const struct wait_rule *rule = rules; rule < rules + ARRAY_SIZE(rules); rule++) {
		size_t frame = find_call(stack, rule->parker);

		if (frame != SIZE_MAX &&
		    (!rule->caller || find_call(stack, rule->caller) != SIZE_MAX))
			return (struct wait_reading){ rule, frame };
	}
	return (struct wait_reading){ 0 };
}

void wait_objects_release(struct wait_objects *objects)
{
	map_free(&objects->channels);
	map_free(&objects->selects);
	map_free(&objects->locks);
	map_free(&objects->descriptors);
}

struct description {
	const char *text;
	bool is_timer;
	enum wait_kind kind;
};

static const struct description *describe_channel(struct go *go, uint64_t channel,
						  struct wait_objects *objects)
{
	const struct go_layout *layout = &go->layout;
	bool added;
	struct description *known =
		map_obtain_u64(&objects->channels, channel, sizeof(*known), &added);

	if (!added)
		return known;
	go->memory.failed = false;

	const char *type = go_type_name(go, go_word(go, channel + layout->hchan_elemtype.offset));
	uint64_t fill = go_word(go, channel + layout->hchan_qcount.offset);
	uint64_t capacity = go_word(go, channel + layout->hchan_dataqsiz.offset);
	SCOPED(memory_drop) char *text = NULL;

	if (go->memory.failed)
		text = xasprintf("0x%" PRIx64, channel);
	else if (capacity)
		text = xasprintf("0x%" PRIx64 " (chan %s, %" PRIu64 " of %" PRIu64 ")", channel,
				 type ?: "?", fill, capacity);
	else
		text = xasprintf("0x%" PRIx64 " (chan %s, unbuffered)", channel, type ?: "?");
	known->text = map_intern(go_strings(go), text);
	known->is_timer = type && capacity == 1 && strcmp(type, "time.Time") == 0;
	return known;
}

void go_each_channel(struct go *go, uint64_t waiting,
		     void (*visit)(void *context, uint64_t channel), void *context)
{
	/* From Go 1.26 the pointer is the last of two words. */
	uint64_t offset = go->layout.sudog_c.offset + go->layout.sudog_c.size - 8;

	for (size_t i = 0; waiting && i < CASES_MAX; i++) {
		visit(context, go_word(go, waiting + offset));
		waiting = go_word(go, waiting + go->layout.sudog_waitlink.offset);
	}
}

struct cases {
	uint64_t count, shown[CASES_SHOWN], has_timer;
};

struct case_reader {
	struct go *go;
	struct wait_objects *objects;
	struct cases cases;
};

static void add_case(void *context, uint64_t channel)
{
	struct case_reader *reader = context;

	reader->cases.has_timer |= describe_channel(reader->go, channel, reader->objects)->is_timer;
	if (reader->cases.count < CASES_SHOWN)
		reader->cases.shown[reader->cases.count] = channel;
	reader->cases.count++;
}

static void read_cases(struct go *go, uint64_t waiting, struct wait_objects *objects,
		       struct wait *wait)
{
	struct case_reader reader = { .go = go, .objects = objects };
	const struct cases *cases = &reader.cases;

	go_each_channel(go, waiting, add_case, &reader);

	const char **known =
		map_obtain(&objects->selects, cases, sizeof(*cases), sizeof(*known), NULL);

	if (!*known) {
		SCOPED(memory_drop) char *text = xstrdup(cases->count ? "" : "no channel");

		for (size_t i = 0; i < MIN(cases->count, CASES_SHOWN); i++)
			text = reconcat(text, text, i ? ", " : "",
					describe_channel(go, cases->shown[i], objects)->text, NULL);
		if (cases->count > CASES_SHOWN)
			text = reconcat(text, text, " and more", NULL);
		*known = map_intern(go_strings(go), text);
	}
	wait->object = *known;
	wait->timed = cases->has_timer;
}

/* Only a variable has a name, and only in a program that has its symbols. */
static const char *name_variable(struct go *go, uint64_t address, struct wait_objects *objects)
{
	const struct go_program *program = go_program(go->table);
	bool added;

	if (address - go->bias < program->data || address - go->bias >= program->end)
		return NULL;

	const char **known = map_obtain_u64(&objects->locks, address, sizeof(*known), &added);
	SCOPED(memory_drop)
	char *name = added ? symbol_describe(go->module, address - go->bias) : NULL;

	if (name)
		*known = map_intern(go_strings(go), name);
	return *known;
}

static void read_descriptor(struct go *go, uint64_t poll, struct wait_objects *objects,
			    struct wait *wait)
{
	static const enum wait_kind kinds[] = { [DESCRIPTOR_FILE] = WAIT_FILE,
						[DESCRIPTOR_PIPE] = WAIT_PIPE,
						[DESCRIPTOR_SOCKET] = WAIT_SOCKET,
						[DESCRIPTOR_OTHER] = WAIT_POLL };
	const struct go_layout *layout = &go->layout;
	struct go_field deadline = wait->idle ? layout->pollDesc_rd : layout->pollDesc_wd;
	struct descriptor descriptor;
	bool added;

	if (!layout->pollDesc_fd.is_known)
		return;
	go->memory.failed = false;
	wait->descriptor = (int)go_word(go, poll + layout->pollDesc_fd.offset);
	wait->has_descriptor = !go->memory.failed;
	wait->timed = deadline.is_known && go_word(go, poll + deadline.offset);
	if (!wait->has_descriptor ||
	    map_count(&objects->descriptors) >= (wait->idle ? 1U : 2U) * TASK_DESCRIPTORS_MAX)
		return;

	struct description *known = map_obtain_u64(
		&objects->descriptors, (uint64_t)wait->descriptor, sizeof(*known), &added);

	if (added && target_descriptor(go->target, wait->descriptor, &descriptor)) {
		known->text = map_intern(go_strings(go), descriptor.name);
		known->kind = kinds[descriptor.kind];
		free(descriptor.name);
	}
	wait->object = known->text;
	if (known->kind && wait->kind == WAIT_SOCKET)
		wait->kind = known->kind;
}

struct wait go_read_wait(const struct go_stack *stack, const struct goroutine *goroutine,
			 struct wait_reading reading, struct wait_objects *objects)
{
	const struct wait_rule *rule = reading.rule;
	struct go *go = stack->go;

	if (!rule)
		return (struct wait){ .kind = WAIT_OTHER,
				      .what = "the runtime",
				      .idle = true,
				      .is_classified = true };

	struct wait wait = { .kind = rule->kind,
			     .what = rule->what,
			     .access = rule->access,
			     .idle = rule->idle,
			     .timed = rule->kind == WAIT_SLEEP,
			     .is_classified = true };
	uint64_t object = go_stack_argument(stack, reading.frame, 0) - (uint64_t)rule->offset;

	if (rule->object == OBJECT_CHANNEL && !goroutine->waiting) {
		wait.object = "a nil channel";
	} else if (rule->object == OBJECT_CHANNEL) {
		const struct description *channel = describe_channel(go, object, objects);

		wait.address = object;
		wait.object = channel->text;
		wait.timed = channel->is_timer;
	} else if (rule->object == OBJECT_CASES) {
		read_cases(go, goroutine->waiting, objects, &wait);
	} else if (rule->object == OBJECT_SYNC) {
		wait.address = object;
		wait.object = name_variable(go, object, objects);
	} else if (rule->object == OBJECT_DESCRIPTOR) {
		read_descriptor(go, object, objects, &wait);
	}
	return wait;
}
