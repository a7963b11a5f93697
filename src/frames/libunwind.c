/* The libunwind walker: libunwind-ptrace over the snapshot, so that it makes no ptrace call. */
#include "frames/site.h"

#include <libunwind-ptrace.h>

struct libunwind {
	pid_t tid; /* through which it finds the modules */
	unw_addr_space_t space;
	void *tracee;
	struct map covered; /* of bool, by pc: whether it has unwind info there */
};

/* libunwind-ptrace hands its own handle to every accessor, which leaves no room for ours. */
static _Thread_local struct walk *current_walk;

static uint64_t lookup_pc(const struct walk *walk)
{
	return walk_frame(walk)->pc - walk_frame(walk)->is_caller;
}

static int access_memory(UNUSED unw_addr_space_t space, unw_word_t address, unw_word_t *value,
			 int write, UNUSED void *tracee)
{
	return !write && walk_read(current_walk, address, value, sizeof(*value)) ? 0 : -UNW_EINVAL;
}

/* libunwind numbers the general registers as DWARF does. */
static int access_register(UNUSED unw_addr_space_t space, unw_regnum_t number, unw_word_t *value,
			   int write, UNUSED void *tracee)
{
	const struct walk *walk = current_walk;

	if (write || number < 0 || !registers_has(&walk->registers, (uint64_t)number))
		return -UNW_EBADREG;
	*value = number == walk->arch->pc ? lookup_pc(walk) : walk->registers.values[number];
	return 0;
}

static int refuse_float_register(UNUSED unw_addr_space_t space, UNUSED unw_regnum_t number,
				 UNUSED unw_fpreg_t *value, UNUSED int write, UNUSED void *tracee)
{
	return -UNW_EBADREG;
}

/*
 * It opens modules by their paths, which mean other files outside our mount namespace. Version 1.6
 * can't read the rules of aarch64 code that signs its return address, and then guesses.
 */
static void *libunwind_open(struct target *t)
{
	if (!target_is_live(t) || t->info.arch != arch_host() || t->root ||
	    t->info.arch == &arch_aarch64)
		return NULL;
	return xcalloc(1, sizeof(struct libunwind));
}

static void libunwind_close(void *state)
{
	struct libunwind *unwind = state;

	if (unwind->tracee)
		_UPT_destroy(unwind->tracee);
	if (unwind->space)
		unw_destroy_addr_space(unwind->space);
	map_free(&unwind->covered);
	free(unwind);
}

static bool is_ready(struct libunwind *unwind, pid_t tid)
{
	unw_accessors_t accessors = _UPT_accessors;

	accessors.access_mem = access_memory;
	accessors.access_reg = access_register;
	accessors.access_fpreg = refuse_float_register;
	if (!unwind->space && (unwind->space = unw_create_addr_space(&accessors, 0)))
		unw_set_caching_policy(unwind->space, UNW_CACHE_GLOBAL);
	if (unwind->tid != tid) {
		if (unwind->tracee)
			_UPT_destroy(unwind->tracee);
		unwind->tracee = _UPT_create(tid);
		unwind->tid = tid;
	}
	return unwind->space && unwind->tracee;
}

/* Where it has no unwind info it guesses, and doesn't say so. */
static bool is_covered(struct libunwind *unwind, struct walk *walk)
{
	const struct mapping *mapping =
		address_space_mapping_at(walk->target->space, lookup_pc(walk));
	bool is_new;
	bool *covered =
		map_obtain_u64(&unwind->covered, lookup_pc(walk), sizeof(*covered), &is_new);
	unw_proc_info_t info;

	if (is_new && mapping && !mapping->deleted && mapping->path[0] == '/' &&
	    module_status(walk->site->module) <= MODULE_UNVERIFIED &&
	    is_ready(unwind, walk->thread->tid))
		*covered = unw_get_proc_info_by_ip(unwind->space, lookup_pc(walk), &info,
						   unwind->tracee) == 0;
	return *covered;
}

static enum step libunwind_step(void *state, struct walk *walk, struct caller *caller)
{
	struct libunwind *unwind = state;
	const struct arch *arch = walk->arch;
	const struct rule *rule = walk->site->rule;
	unw_cursor_t cursor;

	current_walk = walk;
	if (!walk->site->module || !is_covered(unwind, walk) ||
	    unw_init_remote(&cursor, unwind->space, unwind->tracee) < 0)
		return STEP_NOT_MINE;
	/* With a register missing it falls back on guessing. */
	if (rule &&
	    !registers_has(&walk->registers,
			   rule->cfa.kind == RECIPE_OFFSET ? rule->cfa.number : arch->fp) &&
	    !rule->is_signal)
		return STEP_NEEDS_REGISTERS;
	if (unw_step(&cursor) <= 0)
		return STEP_NOT_MINE;
	caller->interrupted = walk_frame(walk)->is_signal;

	uint64_t wanted = caller->interrupted ? UINT64_MAX
					      : arch->callee_saved | REGISTER_BIT(arch->pc) |
							REGISTER_BIT(arch->sp);

	for (unsigned number = 0; number < arch->register_count; number++) {
		unw_word_t value;

		if ((wanted & REGISTER_BIT(number)) &&
		    unw_get_reg(&cursor, (int)number, &value) == 0)
			registers_set(&caller->registers, number, value);
	}
	return registers_has(&caller->registers, arch->pc) &&
			       registers_has(&caller->registers, arch->sp)
		       ? STEP_STEPPED
		       : STEP_NOT_MINE;
}

const struct walker libunwind_walker = {
	.id = WALKER_LIBUNWIND,
	.open = libunwind_open,
	.close = libunwind_close,
	.step = libunwind_step,
};
