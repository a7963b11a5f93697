/* The Ruby walker. A thread's control frames are an array at the end of its stack of values. */
#include "runtimes/ruby/ruby.h"

enum { FRAME_PC = 0, FRAME_CODE = 16, FRAME_SELF = 24, FRAME_ENVIRONMENT = 32 };
enum { CODE_BODY = 16, BODY_SIZE = 4, BODY_INSTRUCTIONS = 8, BODY_PATH = 64, BODY_LABEL = 80 };
enum { LINES_ENTRIES = 0, LINES_COUNT = 16, LINES_INDEX = 24, LINE_ENTRY_SIZE = 12 };
enum { ENVIRONMENT_METHOD = -16, METHOD_DEFINITION = 16, DEFINITION_ID = 32 };

/* The first word of an environment. */
#define MAGIC_MASK 0x7fff0001
#define MAGIC_C_METHOD 0x55550001
#define MAGIC_C_BLOCK 0x66660001
#define MAGIC_DUMMY 0x79990001
#define FLAG_FINISH 0x20 /* the frame that a call of rb_vm_exec began with */

/*
 * The index counts the entries up to each instruction. The first counts are stored whole, nine to
 * a word. Then each block has a count, those of its eighths in nine bits each, and a bit for each.
 */
#define DIRECT_COUNTS 54
#define BLOCK_BITS 512
#define BLOCK_BYTES 80

static uint64_t count_entries(struct remote *memory, uint64_t index, uint64_t position)
{
	if (position < DIRECT_COUNTS)
		return remote_u64(memory, index + position / 9 * 8) >> (position % 9 * 7) & 127;
	position -= DIRECT_COUNTS;

	uint64_t block = index + DIRECT_COUNTS / 9 * 8 + position / BLOCK_BITS * BLOCK_BYTES;
	uint64_t eighth = position % BLOCK_BITS / 64;
	uint64_t before = eighth ? remote_u64(memory, block + 8) >> ((eighth - 1) * 9) & 511 : 0;
	uint64_t bits = remote_u64(memory, block + 16 + eighth * 8) << (63 - position % 64);

	return remote_u32(memory, block) + before + (uint64_t)__builtin_popcountll(bits);
}

/* False if pc is none of the body's. */
static bool read_line(struct ruby *ruby, uint64_t body, uint64_t pc, uint32_t *line)
{
	struct remote *memory = &ruby->memory;
	uint64_t lines = body + ruby->layout->code_lines,
		 count = remote_u32(memory, lines + LINES_COUNT);
	uint64_t position = (pc - remote_u64(memory, body + BODY_INSTRUCTIONS)) / sizeof(pc);

	if (position > remote_u32(memory, body + BODY_SIZE))
		return false;

	/* pc is past the instruction that is being run. */
	uint64_t entry = count > 1 ? count_entries(memory, remote_u64(memory, lines + LINES_INDEX),
						   position - (position > 0))
				   : count;

	*line = entry && entry <= count
			? remote_u32(memory, remote_u64(memory, lines + LINES_ENTRIES) +
						     (entry - 1) * LINE_ENTRY_SIZE)
			: 0;
	return true;
}

static char *name_c_method(struct ruby *ruby, uint64_t environment)
{
	struct remote *memory = &ruby->memory;
	uint64_t method = remote_u64(memory, environment + (uint64_t)ENVIRONMENT_METHOD);

	return ruby_name(ruby, remote_u64(memory, remote_u64(memory, method + METHOD_DEFINITION) +
							  DEFINITION_ID));
}

char *ruby_current_method(struct ruby *ruby, uint64_t context, uint64_t *receiver)
{
	struct remote *memory = &ruby->memory;
	uint64_t frame = remote_u64(memory, context + CONTEXT_FRAME);
	uint64_t environment = remote_u64(memory, frame + FRAME_ENVIRONMENT);
	uint64_t body = remote_u64(memory, remote_u64(memory, frame + FRAME_CODE) + CODE_BODY);

	*receiver = remote_u64(memory, frame + FRAME_SELF);
	/* Some of the core's methods are a line of Ruby around C. */
	return (remote_u64(memory, environment) & MAGIC_MASK) == MAGIC_C_METHOD
		       ? name_c_method(ruby, environment)
		       : ruby_string(ruby, remote_u64(memory, body + BODY_LABEL));
}

static bool add_script_frame(struct ruby *ruby, uint64_t code, uint64_t pc)
{
	struct remote *memory = &ruby->memory;
	uint64_t body = remote_u64(memory, code + CODE_BODY),
		 path = remote_u64(memory, body + BODY_PATH);
	SCOPED(memory_drop) char *label = ruby_string(ruby, remote_u64(memory, body + BODY_LABEL));
	/* It is an array where the path as given is not the real one. */
	SCOPED(memory_drop) char *file = ruby_string(ruby, ruby_array_item(ruby, path, 0) ?: path);
	struct location location = { .function = label, .file = file, .language = &ruby_language };

	if (!label || !file || !read_line(ruby, body, pc, &location.line))
		return false;
	script_add_frame(&ruby->stack, ruby->target, location);
	return true;
}

static bool add_frame(struct ruby *ruby, uint64_t frame)
{
	struct remote *memory = &ruby->memory;
	uint64_t environment = remote_u64(memory, frame + FRAME_ENVIRONMENT),
		 flags = remote_u64(memory, environment);
	uint64_t magic = flags & MAGIC_MASK, pc = remote_u64(memory, frame + FRAME_PC);

	if (magic == MAGIC_C_METHOD) {
		SCOPED(memory_drop) char *name = name_c_method(ruby, environment);

		script_add_frame(&ruby->stack, ruby->target,
				 (struct location){ .function = name, .language = &ruby_language });
	} else if (magic != MAGIC_C_BLOCK && magic != MAGIC_DUMMY && pc) {
		if (!add_script_frame(ruby, remote_u64(memory, frame + FRAME_CODE), pc))
			return false;
		if (flags & FLAG_FINISH)
			interpreted_end_stretch(&ruby->stack, 0, 0);
	}
	return true;
}

static bool read_stack(struct ruby *ruby, uint64_t context)
{
	struct remote *memory = &ruby->memory;
	uint64_t size = ruby->layout->frame_size,
		 frame = remote_u64(memory, context + CONTEXT_FRAME);
	uint64_t end = remote_u64(memory, context + CONTEXT_STACK) +
		       sizeof(end) * remote_u64(memory, context + CONTEXT_STACK_WORDS);

	memory->failed = false;
	if (frame > end || (end - frame) % size || (end - frame) / size > SCRIPT_DEPTH_MAX)
		return false;
	/* The outermost only holds the thread's place. */
	for (; frame + size < end; frame += size)
		if (!add_frame(ruby, frame))
			return false;
	return !memory->failed;
}

/*
 * Each context keeps where to jump on an exception, and that lies in the machine stack that runs
 * it. Stacks may share a mapping, and a thread that ran on since its capture may have gone deeper.
 */
static const struct ruby_thread *find_thread(struct ruby *ruby, const struct trace *trace)
{
	uint64_t sp = trace->frames.items[0].sp, least = UINT64_MAX;
	const struct mapping *stack = address_space_mapping_at(ruby->target->space, sp);
	const struct ruby_thread *nearest = NULL;

	vector_each(thread, &ruby->threads) {
		uint64_t tag = remote_u64(&ruby->memory, thread->context + CONTEXT_TAG);

		/* The distance to a tag below sp wraps, so any tag above it comes first. */
		if (stack && tag >= stack->start && tag < stack->end && tag - sp <= least) {
			least = tag - sp;
			nearest = thread;
		}
	}
	return nearest;
}

struct reading {
	struct ruby *ruby;
	uint64_t context;
};

/* All threads of a look share the cached pages, so they are dropped only after a failure. */
static bool try_to_read(void *state)
{
	const struct reading *reading = state;

	if (read_stack(reading->ruby, reading->context))
		return true;
	remote_forget(&reading->ruby->memory);
	return false;
}

static void ruby_finish(void *state, struct walk *walk)
{
	static const struct script_reader reader = { "Ruby", "rb_vm_exec", try_to_read };
	struct ruby *ruby = state;

	ruby_list_threads(ruby);

	const struct ruby_thread *thread =
		walk->trace->frames.count ? find_thread(ruby, walk->trace) : NULL;

	if (!thread)
		return;
	*(pid_t *)map_obtain_u64(&ruby->tids, thread->address, sizeof(pid_t), NULL) =
		walk->thread->tid;
	script_finish(&reader, &(struct reading){ ruby, thread->context }, &ruby->stack, walk,
		      ruby->image);
}

const struct walker ruby_walker = { .finish = ruby_finish };
