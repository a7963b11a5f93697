/*
 * Fuzzes the runtimes' readers, on the real dumps that runtimes.seeds makes. An input picks a dump,
 * and lists changes to the words that a look reads of it.
 */
#include "analysis/verdict/verdict.h"
#include "base/duration.h"
#include "fuzz.h"
#include "inspect/inspector.h"

#include <glob.h>

/* A module store keeps every name that it has been given. */
#define RUNS_PER_STORE 2000

enum change_kind {
	CHANGE_SET,
	CHANGE_SET_LOW,
	CHANGE_ADD,
	CHANGE_COPY,
	CHANGE_POINT,
	CHANGE_KINDS
};

struct change {
	uint32_t word; /* among those of the dump */
	uint32_t kind;
	uint64_t operand;
};

struct word {
	uint64_t address, value;
};

struct dump {
	const char *path;
	VECTOR(struct word) words; /* those that a look reads, but for zeros */
};

static VECTOR(struct dump) dumps;
static struct warnings warnings;
static struct module_store *store;

static const struct target_ops *core_ops;
static struct dump *learning; /* the dump whose reads are being noted, or NULL */
static struct map known_addresses;
static VECTOR(struct word) damage;

static void note_words(uint64_t address, const uint8_t *bytes, size_t size)
{
	for (size_t at = -address % 8; at + 8 <= size; at += 8) {
		struct word word = { .address = address + at };
		bool is_new;

		memcpy(&word.value, bytes + at, 8);
		map_obtain_u64(&known_addresses, word.address, 0, &is_new);
		if (is_new && word.value)
			vector_push(&learning->words, word);
	}
}

/* Instrumented, its loop would take half of each run. */
__attribute__((no_sanitize("coverage", "address", "undefined"))) static size_t
read_damaged(struct target *t, uint64_t address, void *buffer, size_t size)
{
	size = core_ops->read(t, address, buffer, size);
	if (learning)
		note_words(address, buffer, size);
	vector_each(word, &damage)
		for (size_t i = 0; word->address + 7 - address < size + 7 && i < 8; i++)
			if (word->address + i - address < size)
				((uint8_t *)buffer)[word->address + i - address] =
					(uint8_t)(word->value >> 8 * i);
	return size;
}

static void read_variables(struct inspector *inspector, const struct look *look)
{
	vector_each(task, &look->tasks)
		for (size_t i = 0; i < task->trace->frames.count; i++) {
			SCOPED(script_variables_release) struct script_variables variables = { 0 };

			runtimes_list_variables(inspector->runtimes, task, i, &variables);
		}
}

static void ask_why(struct target *t, const struct target_context *context)
{
	struct look_options options = { .symbols = SYMBOLS_BASIC, .deadline = DEADLINE_NEVER };
	SCOPED(inspector_drop) struct inspector *inspector = inspector_new(t);
	SCOPED(look_drop) struct look *look = NULL;
	SCOPED(scene_release) struct scene scene = { 0 };
	SCOPED(error_drop) struct error *err = inspector_look(inspector, &options, &look);

	if (err)
		return;

	struct scene_process *subject = scene_add_subject(&scene, inspector, look);

	read_variables(inspector, look);
	inspector_prove_leaks(inspector, &options, look);
	scene_gather(&scene, &options, context);
	verdict_free(verdict_reach(&scene, subject, crash_explain(inspector->runtimes, look)));
}

static void open_and_ask(const struct dump *dump)
{
	struct target_context context = { .modules = store,
					  .warnings = &warnings,
					  .deadline = DEADLINE_NEVER };
	SCOPED(target_drop) struct target *t = NULL;
	static struct target_ops ops;

	if (core_open(dump->path, &context, &t))
		abort();
	core_ops = t->ops;
	ops = *core_ops;
	ops.read = read_damaged;
	t->ops = &ops;
	ask_why(t, &context);
	warnings_clear(&warnings);
}

static void learn_dumps(void)
{
	static glob_t found;

	if (glob("runtimes.dumps/*.core", 0, NULL, &found) != 0)
		abort();
	for (size_t i = 0; i < found.gl_pathc; i++) {
		learning = vector_append(&dumps);
		learning->path = found.gl_pathv[i];
		open_and_ask(learning);
		map_free(&known_addresses);
		if (!learning->words.count)
			abort();
	}
	learning = NULL;
}

/* A word that gets another's value or address makes loops, and objects of the wrong type. */
static struct word apply(const struct dump *dump, struct change change)
{
	struct word word = dump->words.items[change.word % dump->words.count];
	size_t nearby = change.word % dump->words.count + (size_t)(int16_t)change.operand;
	const struct word *other = &dump->words.items[nearby % dump->words.count];
	const uint64_t values[] = {
		[CHANGE_SET] = change.operand,
		[CHANGE_SET_LOW] = (word.value & ~(uint64_t)UINT32_MAX) | (uint32_t)change.operand,
		[CHANGE_ADD] = word.value + (uint64_t)(int8_t)change.operand,
		[CHANGE_COPY] = other->value,
		[CHANGE_POINT] = other->address,
	};

	word.value = values[change.kind % CHANGE_KINDS];
	return word;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct module_search search;
	static size_t runs;
	struct change change;

	if (runs++ % RUNS_PER_STORE == 0) {
		module_store_free(store);
		store = module_store_new(&search, &warnings);
	}
	if (!dumps.count)
		learn_dumps();
	if (!size)
		return 0;

	const struct dump *dump = &dumps.items[data[0] % dumps.count];

	damage.count = 0;
	for (size_t at = 1; at + sizeof(change) <= size; at += sizeof(change)) {
		memcpy(&change, data + at, sizeof(change));
		vector_push(&damage, apply(dump, change));
	}
	open_and_ask(dump);
	return 0;
}
