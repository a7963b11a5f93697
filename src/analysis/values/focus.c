/* The frame from which a program's data is looked at, and the memory as that frame saw it. */
#include "analysis/values/focus.h"

#include "symbols/names/listing.h"

#include <stdarg.h>
#include <stdio.h>

const char *const absence_names[] = {
	"present",
	"optimized out",
	"register not captured",
	"not saved",
	"unreadable memory",
	"stack has changed",
	"guessed frame",
	"frame not set up",
	"synthetic pointer",
	"not allocated yet",
	"incomplete type",
	"not supported",
	"damaged or changing",
	NULL,
};

const struct image *target_next_image(struct target *t, size_t *position)
{
	const struct image *main_image = target_main_image(t), *image;

	if (*position == 0) {
		*position = 1;
		if (main_image && main_image->module)
			return main_image;
	}
	size_t in_space = *position - 1;

	do
		image = address_space_next_image(t->space, "", &in_space);
	while (image && (image == main_image || !image->module));
	*position = in_space + 1;
	return image;
}

static struct module *next_module(void *context, size_t *position)
{
	const struct image *image = target_next_image(context, position);

	return image ? image->module : NULL;
}

struct catalog *target_catalog_new(struct target *t)
{
	struct catalog *catalog = XNEW(struct catalog);

	*catalog = (struct catalog){ .word_size = t->info.arch->word_size,
				     .next_module = next_module,
				     .context = t };
	return catalog;
}

void target_catalog_free(struct catalog *catalog)
{
	if (catalog)
		catalog_release(catalog);
	free(catalog);
}

static size_t chain_length(const struct frame *frame)
{
	size_t length = 1;

	for (const struct location *at = frame->location; at && at->caller; at = at->caller)
		length++;
	return length;
}

bool frame_place_find(const struct task *task, size_t number, struct frame_place *out)
{
	for (size_t i = 0; i < task->trace->frames.count; i++) {
		size_t length = chain_length(&task->trace->frames.items[i]);

		if (number < length) {
			*out = (struct frame_place){ .task = task, .frame = i, .depth = number };
			return true;
		}
		number -= length;
	}
	return false;
}

size_t frame_place_number(const struct task *task, const struct frame *frame,
			  const struct location *location)
{
	size_t number = 0;

	for (const struct frame *inner = task->trace->frames.items; inner < frame; inner++)
		number += chain_length(inner);
	for (const struct location *at = frame->location; location && at && at != location;
	     at = at->caller)
		number++;
	return number;
}

static bool is_same_call(const struct frame_place *a, const struct frame_place *b)
{
	const struct location *one = frame_place_location(a), *other = frame_place_location(b);

	if (frame_place_frame(a)->sp != frame_place_frame(b)->sp)
		return false;
	if (one && one->function && other && other->function)
		return strcmp(one->function, other->function) == 0;
	return frame_place_frame(a)->pc == frame_place_frame(b)->pc;
}

size_t frame_place_follow(const struct task *before, size_t number, const struct task *after)
{
	/* Calls come and go at the inner end, while a limit on frames cuts the outer one. */
	const size_t candidates[] = { number + frame_place_count(after) - frame_place_count(before),
				      number };
	struct frame_place old, new;

	if (number == 0 || !frame_place_find(before, number, &old))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(candidates); i++)
		if (frame_place_find(after, candidates[i], &new) && is_same_call(&old, &new))
			return candidates[i];
	return 0;
}

size_t frame_place_count(const struct task *task)
{
	size_t count = 0;

	for (size_t i = 0; i < task->trace->frames.count; i++)
		count += chain_length(&task->trace->frames.items[i]);
	return count;
}

const struct location *frame_place_location(const struct frame_place *place)
{
	const struct location *location = frame_place_frame(place)->location;

	for (size_t i = 0; location && i < place->depth; i++)
		location = location->caller;
	return location;
}

const struct image *frame_place_image(const struct frame_place *place, struct target *t)
{
	const struct frame *frame = frame_place_frame(place);
	const struct image *image = address_space_image_at(t->space, frame->pc - frame->is_caller);

	return image && image->module == frame->module ? image : NULL;
}

int register_named(const struct arch *arch, const char *name)
{
	if (!strcmp(name, "pc") || !strcmp(name, "sp") || !strcmp(name, "fp"))
		return name[0] == 'p' ? arch->pc : name[0] == 's' ? arch->sp : arch->fp;
	for (int i = 0; i < arch->register_count; i++) {
		const char *own = arch->registers[i].name;

		if (own && (!strcmp(name, own) ||
			    (*name == 'e' && *own == 'r' && !strcmp(name + 1, own + 1))))
			return i;
	}
	return -1;
}

struct registers frame_place_registers(const struct frame_place *place, const struct arch *arch)
{
	const struct trace *trace = place->task->trace;
	const struct frame *frame = &trace->frames.items[place->frame];

	if (frame->guessed || place->frame >= trace->registers.count)
		return (struct registers){ 0 };
	struct registers registers = trace->registers.items[place->frame];

	if (frame->is_caller)
		registers.known &=
			arch->callee_saved | REGISTER_BIT(arch->pc) | REGISTER_BIT(arch->sp);
	return registers;
}

enum absence frame_place_register_absence(const struct frame_place *place, const struct arch *arch,
					  unsigned number)
{
	if (!place->task)
		return ABSENT_REGISTER;
	if (frame_place_frame(place)->guessed)
		return ABSENT_GUESSED_FRAME;
	return frame_place_frame(place)->is_caller && !(arch->callee_saved & REGISTER_BIT(number))
		       ? ABSENT_NOT_SAVED
		       : ABSENT_REGISTER;
}

struct focus focus_on(struct target *t, struct catalog *catalog, struct frame_place place)
{
	return (struct focus){
		.target = t, .catalog = catalog, .place = place, .memory.target = t
	};
}

void focus_release(struct focus *focus)
{
	vector_each(allocation, &focus->allocations)
		free(*allocation);
	vector_free(&focus->allocations);
	remote_forget(&focus->memory);
	error_free(TAKE(focus->error));
}

void *focus_keep(struct focus *focus, void *memory)
{
	vector_push(&focus->allocations, memory);
	return memory;
}

void *focus_allocate(struct focus *focus, size_t size)
{
	return focus_keep(focus, xcalloc(1, size));
}

void focus_fail(struct focus *focus, const char *fmt, ...)
{
	va_list arguments;

	if (focus->error)
		return;
	va_start(arguments, fmt);
	SCOPED(memory_drop) char *message = xvasprintf(fmt, arguments);
	va_end(arguments);
	focus->error = error_new(ERROR_NOT_FOUND, "%s", message);
}

bool frame_place_scope(const struct frame_place *place, struct frame_scope *out)
{
	if (!place->task)
		return false;
	const struct frame *frame = frame_place_frame(place);

	uint64_t address = frame_lookup_offset(frame);

	if (frame->named_by_runtime || !frame->module)
		return false;
	/* A look that was named in less than full has no inlined calls among its frames. */
	bool is_full = frame->location == module_locate(frame->module, address, SYMBOLS_FULL);

	return frame_scope_find(frame->module, address, is_full ? place->depth : DEPTH_OUTERMOST,
				out);
}

/* Whether address lies among the frames of a live thread that may have left them since. */
static bool is_stale(struct focus *focus, uint64_t address)
{
	const struct task *task = focus->place.task;

	if (!focus_thread(focus) || !target_is_live(focus->target))
		return false;
	uint64_t lowest = task->trace->frames.items[0].sp;
	const struct mapping *stack = address_space_mapping_at(focus->target->space, lowest);

	return stack && address >= lowest - RED_ZONE_MAX && address < stack->end &&
	       address < vector_last(&task->trace->frames)->sp &&
	       target_has_run(focus->target, task->thread);
}

enum absence focus_read(struct focus *focus, uint64_t address, void *buffer, size_t size)
{
	const struct stack_copy *copy = focus_thread(focus) ? &focus_thread(focus)->stack : NULL;

	if (copy && copy->bytes && address - copy->start < copy->size) {
		size_t copied = MIN(size, copy->size - (address - copy->start));

		memcpy(buffer, copy->bytes + (address - copy->start), copied);
		buffer = (char *)buffer + copied;
		address += copied;
		size -= copied;
	}
	if (size == 0)
		return PRESENT;
	focus->memory.failed = false;
	if (!remote_read(&focus->memory, address, buffer, size))
		return ABSENT_UNREADABLE;
	return is_stale(focus, address) ? ABSENT_STALE : PRESENT;
}

enum absence focus_read_uint(struct focus *focus, uint64_t address, size_t size, uint64_t *out)
{
	uint8_t bytes[sizeof(*out)] = { 0 };
	struct cursor c = cursor_over(bytes, sizeof(bytes));
	enum absence absence = focus_read(focus, address, bytes, MIN(size, sizeof(bytes)));

	*out = cursor_u64(&c);
	return absence;
}

const char *focus_symbol(struct focus *focus, uint64_t address)
{
	struct address_space *space = focus->target->space;
	const struct mapping *mapping = address_space_mapping_at(space, address);
	const struct image *image = address_space_image_at(space, address);

	/* Most of a large .bss is an anonymous mapping, straight after the file's last. */
	if (!image && mapping)
		image = address_space_image_at(space, mapping->start - 1);
	return image ? focus_keep(focus, symbol_describe(image->module, address - image->bias))
		     : NULL;
}
