/* Reading a recording's modules, frames, stacks and waits, and naming what it left unnamed. */
#include "profile/recording/tables.h"

#include "analysis/frame_json.h"

#define INLINE_DEPTH_MAX 1024

struct recorded_stack {
	VECTOR(const struct frame *) frames;
	bool is_cut;
	const struct profile_stack *made[2]; /* on first use: plain, and under [kernel] */
};

void recording_tables_release(struct recording_tables *tables)
{
	map_each(struct recorded_stack, stack, &tables->stacks)
		vector_free(&stack->frames);
	map_free(&tables->modules);
	map_free(&tables->frames);
	map_free(&tables->sources);
	map_free(&tables->stacks);
	map_free(&tables->waits);
}

static uint64_t member_address(const json_t *record, const char *key)
{
	return strtoull(member_text(record, key) ?: "0", NULL, 16);
}

/* The zeroed entry for the record's id; NULL if that is missing or taken. */
static void *define(struct map *table, const json_t *record, size_t size)
{
	uint64_t id = member_count(record, "id");
	bool added = false;
	void *entry = id ? map_obtain_u64(table, id, size, &added) : NULL;

	return added ? entry : NULL;
}

static struct location_pool *pool(const struct recording_tables *tables)
{
	return module_store_locations(profile_modules(tables->profile));
}

static const struct location *read_names(const struct recording_tables *tables,
					 const json_t *record)
{
	const json_t *names = json_object_get(record, "names");
	const struct location *chain = NULL;

	for (size_t i = MIN(json_array_size(names), INLINE_DEPTH_MAX); i-- > 0;) {
		struct location location =
			location_from_json(json_array_get(names, i), &pool(tables)->strings);

		location.caller = chain;
		chain = location_intern(pool(tables), location);
	}
	return chain;
}

bool recording_define_source(struct recording_tables *tables, const json_t *record)
{
	const struct location **source = map_obtain_u64(
		&tables->sources, member_count(record, "frame"), sizeof(*source), NULL);

	*source = read_names(tables, record);
	return true;
}

bool recording_define_module(struct recording_tables *tables, const json_t *record)
{
	struct module_origin origin = {
		.path = member_path(record, "path", &pool(tables)->strings),
		.is_main = member_flag(record, "main"),
	};
	const char *build_id = member_text(record, "build_id");

	if (!origin.path || (build_id && !build_id_parse(build_id, &origin.build_id)))
		return false;

	struct module **module = define(&tables->modules, record, sizeof(*module));

	if (module)
		*module = module_obtain(profile_modules(tables->profile), &origin);
	return module;
}

/*
 * What the recording says, cut down to the level asked for. Where it says less than that, the
 * module's file fills the gap, but only if its build id proves it to be the one that ran.
 */
static const struct location *name_native(const struct recording_tables *tables,
					  const struct frame *frame,
					  const struct location *recorded)
{
	enum symbol_level level = profile_options(tables->profile)->symbols;

	if (level == SYMBOLS_NONE)
		return NULL;
	if (level == SYMBOLS_BASIC && recorded)
		return location_intern(
			pool(tables),
			(struct location){ .function = location_outermost(recorded)->function });
	if ((recorded && recorded->file) || module_status(frame->module) != MODULE_VERIFIED)
		return recorded;

	const struct location *found =
		module_locate(frame->module, frame_lookup_offset(frame), level);

	return found && found->function ? found : recorded;
}

bool recording_define_frame(struct recording_tables *tables, const json_t *record)
{
	uint64_t module_id = member_count(record, "module");
	struct module **module = map_find_u64(&tables->modules, module_id);
	const struct location **source = map_find_u64(&tables->sources, member_count(record, "id"));
	struct frame *frame =
		module || !module_id ? define(&tables->frames, record, sizeof(*frame)) : NULL;

	if (!frame)
		return false;
	*frame = (struct frame){
		.pc = member_address(record, "pc"),
		.module = module ? *module : NULL,
		.offset = member_address(record, "offset"),
		.location = source ? *source : read_names(tables, record),
	};
	frame_flags_from_json(frame, FRAME_IN_RECORDING, record);
	if (frame->module && !frame->named_by_runtime)
		frame->location = name_native(tables, frame, frame->location);
	return true;
}

bool recording_define_stack(struct recording_tables *tables, const json_t *record)
{
	const json_t *ids = json_object_get(record, "frames");
	const char *end = member_text(record, "end");
	struct recorded_stack *stack = define(&tables->stacks, record, sizeof(*stack));

	if (!stack || !json_is_array(ids))
		return false;
	stack->is_cut = end && strcmp(end, trace_end_names[END_OUTERMOST]) != 0;
	for (size_t i = 0; i < json_array_size(ids); i++) {
		const struct frame *frame = map_find_u64(
			&tables->frames, (uint64_t)json_integer_value(json_array_get(ids, i)));

		if (!frame)
			return false;
		vector_push(&stack->frames, frame);
	}
	return true;
}

bool recording_define_wait(struct recording_tables *tables, const json_t *record)
{
	const struct wait **kept = define(&tables->waits, record, sizeof(*kept));
	struct wait wait = wait_from_json(record, &pool(tables)->strings);

	if (kept)
		*kept = profile_wait(tables->profile, &wait);
	return kept;
}

static const struct profile_stack *make_stack(const struct recording_tables *tables,
					      const struct recorded_stack *stack, bool in_kernel)
{
	SCOPED(vector_drop) VECTOR(struct frame) frames = { 0 };

	if (in_kernel)
		vector_push(&frames, (struct frame){
					     .location = location_intern(
						     pool(tables),
						     (struct location){ .function = "[kernel]" }),
					     .guessed = true,
				     });
	vector_each(frame, &stack->frames)
		vector_push(&frames, **frame);
	return profile_stack(tables->profile, &(struct stack_frames){
						      .frames = frames.items,
						      .count = frames.count,
						      .is_cut = stack->is_cut,
					      });
}

bool recording_resolve(struct recording_tables *tables, struct state state,
		       struct profile_span *span)
{
	uint64_t stack_id = state.stack, wait_id = state.wait;
	struct recorded_stack none = { 0 };
	struct recorded_stack *stack = stack_id ? map_find_u64(&tables->stacks, stack_id) : &none;
	bool in_kernel = state.in_kernel;
	const struct wait **wait = wait_id ? map_find_u64(&tables->waits, wait_id) : NULL;

	if (!stack || (wait_id && !wait))
		return false;
	span->wait = wait ? *wait : NULL;
	if (!stack->made[in_kernel])
		stack->made[in_kernel] = make_stack(tables, stack, in_kernel);
	span->stack = stack->made[in_kernel];
	return true;
}
