/*
 * Fuzzes the unwind loop and its walkers. The input is a byte of options, the registers, a stack,
 * and then a program file, which is mapped twice: as a module, and as code from no file. The
 * host's libc is mapped too, for its signal frames and CFI expressions.
 */
#include "fuzz.h"
#include "runtimes/runtimes.h"
#include "targets/pages.h"

#include <dlfcn.h>

#define STACK_WORDS 128
#define MAX_FRAMES 300

enum area { AREA_PROGRAM, AREA_LIBC, AREA_GENERATED, AREA_STACK, AREA_COUNT };
static const uint64_t area_starts[AREA_COUNT] = { 0x400000, 0x10000000, 0x20000000, 0x30000000 };

enum {
	OPTION_MACHINE = 3,
	OPTION_KEEP_REGISTERS = 4,
	OPTION_STACK_IS_COPIED = 8,
	OPTION_LIBUNWIND = 16
};

struct made_up_target {
	struct target target;
	struct cursor areas[AREA_COUNT];
	struct module *program;
	uint8_t stack[STACK_WORDS * sizeof(uint64_t)];
};

/* Kept from one input to the next, as reading it would take most of the time. */
static struct module *host_libc(void)
{
	static struct warnings warnings;
	static struct module *libc;
	Dl_info found;

	if (!libc && dladdr((void *)getpid, &found))
		libc = module_obtain(module_store_new(&(struct module_search){ 0 }, &warnings),
				     &(struct module_origin){ .path = found.dli_fname });
	return libc;
}

static size_t read_areas(struct target *t, uint64_t address, void *buffer, size_t size)
{
	for (int area = 0; area < AREA_COUNT; area++) {
		struct cursor bytes = cursor_at(((struct made_up_target *)t)->areas[area],
						address - area_starts[area]);

		if (bytes.left) {
			memcpy(buffer, bytes.at, MIN(size, bytes.left));
			return MIN(size, bytes.left);
		}
	}
	return 0;
}

static void load_image(void *context, struct image *image)
{
	bool is_libc = image->first.start == area_starts[AREA_LIBC];

	image->module = is_libc ? host_libc() : ((struct made_up_target *)context)->program;
	image->bias = is_libc ? image->first.start : 0;
}

static void map_areas(struct made_up_target *made_up)
{
	static const char *const paths[AREA_COUNT] = { "/program", "/libc.so.6" };

	for (int area = 0; area < AREA_COUNT; area++)
		address_space_add(
			made_up->target.space,
			&(struct mapping){
				.start = area_starts[area],
				.end = area_starts[area] + PAGE_UP(made_up->areas[area].left + 1),
				.path = paths[area],
				.protection =
					PROT_READ | (area == AREA_STACK ? PROT_WRITE : PROT_EXEC),
			});
}

/* Random words would hardly ever point anywhere, so the top byte mostly picks an area. */
static uint64_t take_word(struct cursor *input, const struct made_up_target *made_up)
{
	uint64_t word = cursor_u64(input);
	unsigned choice = word >> 56;

	if (choice >= 0xe0)
		return choice < 0xf0 ? (uint16_t)word : word;
	choice %= AREA_COUNT;
	return area_starts[choice] + (uint32_t)word % (made_up->areas[choice].left + 1);
}

static void make_thread(struct made_up_target *made_up, struct cursor input, bool stack_is_copied,
			struct thread_snapshot *thread)
{
	const struct arch *arch = made_up->target.info.arch;
	uint64_t known = cursor_u64(&input) | REGISTER_BIT(arch->pc) | REGISTER_BIT(arch->sp);

	*thread = (struct thread_snapshot){ .tid = 1, .source = SOURCE_SAVED };
	for (unsigned number = 0; number < REGISTER_MAX; number++) {
		uint64_t value = arch_address(arch, take_word(&input, made_up));

		if (number < arch->register_count && (known & REGISTER_BIT(number)))
			registers_set(&thread->registers, number, value);
	}
	for (size_t i = 0; i < STACK_WORDS; i++) {
		uint64_t word = take_word(&input, made_up);

		memcpy(made_up->stack + i * arch->word_size, &word, arch->word_size);
	}
	if (stack_is_copied)
		thread->stack = (struct stack_copy){ area_starts[AREA_STACK],
						     sizeof(made_up->stack) / 2, made_up->stack };
}

static void walk_and_check(struct target *t, const struct thread_snapshot *thread, uint8_t options)
{
	struct unwind_options how = { .method = options & OPTION_LIBUNWIND ? UNWIND_LIBUNWIND
									   : UNWIND_AUTO,
				      .max_frames = MAX_FRAMES,
				      .keep_registers = options & OPTION_KEEP_REGISTERS };
	struct runtimes *runtimes = runtimes_new(t);
	struct trace trace = { 0 };

	unwinder_walk(runtimes->unwinder, thread, &how, &trace);
	if (!trace.frames.count || trace.frames.count > MAX_FRAMES ||
	    trace.registers.count != (how.keep_registers ? trace.frames.count : 0))
		abort();
	trace_name(&trace, SYMBOLS_BASIC);
	trace_release(&trace);
	runtimes_free(runtimes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct arch *const machines[] = { &arch_x86_64, &arch_i386, &arch_aarch64,
						       &arch_x86_64 };
	static const struct target_ops ops = { .read = read_areas };
	struct cursor input = cursor_over(data, size);
	uint8_t options = cursor_u8(&input);
	struct cursor state =
		cursor_slice(&input, (1 + REGISTER_MAX + STACK_WORDS) * sizeof(uint64_t));
	struct warnings warnings = { 0 };
	struct made_up_target made_up = { .areas = { input, module_file_bytes(host_libc(), 0),
						     input } };
	struct thread_snapshot thread;

	if (input.failed)
		return 0;
	made_up.areas[AREA_STACK] = cursor_over(made_up.stack, sizeof(made_up.stack));
	made_up.target = (struct target){
		.ops = &ops,
		.info = { .kind = TARGET_CORE, .arch = machines[options & OPTION_MACHINE] },
		.space = address_space_new(load_image, &made_up),
		.modules = module_store_new(&(struct module_search){ 0 }, &warnings),
		.warnings = &warnings,
	};
	made_up.program =
		module_obtain(made_up.target.modules,
			      &(struct module_origin){ .path = fuzz_file(input.at, input.left) });
	map_areas(&made_up);
	make_thread(&made_up, state, options & OPTION_STACK_IS_COPIED, &thread);
	walk_and_check(&made_up.target, &thread, options);
	address_space_free(made_up.target.space);
	module_store_free(made_up.target.modules);
	warnings_clear(&warnings);
	return 0;
}
