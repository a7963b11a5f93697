/* Finding an interpreter, and placing its frames by the calls of its evaluator. */
#include "runtimes/scripts.h"

#include "base/names.h"
#include "runtimes/landmark.h"

#define READ_ATTEMPTS 4

const struct image *script_find_image(struct target *t, const char *const *prefixes,
				      const char *symbol)
{
	const struct image *image;

	for (; *prefixes; prefixes++)
		for (size_t position = 0;
		     (image = address_space_next_image(t->space, *prefixes, &position));)
			if (image_anchor(image, symbol))
				return image;
	return NULL;
}

bool script_holds_frame(const struct frame *frame, const char *const *prefixes)
{
	return starts_with_any(module_file_name(frame->module), prefixes);
}

char *script_text(struct remote *memory, uint64_t address, uint64_t length)
{
	SCOPED(memory_drop) char *text = length <= SCRIPT_TEXT_MAX ? xcalloc(length + 1, 1) : NULL;

	return text && remote_read(memory, address, text, length) && strlen(text) == length
		       ? TAKE(text)
		       : NULL;
}

void script_add_frame(struct interpreted_stack *stack, struct target *t, struct location location)
{
	vector_push(&stack->locations,
		    location_intern(module_store_locations(t->modules), location));
}

struct indexes {
	size_t *items;
	size_t count, capacity;
};

/* The evaluator's frames, innermost first; with none, the innermost frame of the image. */
static struct indexes find_evaluators(const struct trace *trace, const struct image *image,
				      const char *evaluator)
{
	struct indexes found = { 0 };
	struct symbol symbol = { 0 };

	module_anchor(image->module, evaluator, &symbol);
	for (int any = 0; any <= 1 && !found.count; any++)
		for (size_t i = 0; i + 1 < trace->frames.count && !(any && found.count); i++) {
			const struct frame *frame = &trace->frames.items[i];

			if (frame->module == image->module && frame->sp < frame[1].sp &&
			    (any || frame_lookup_offset(frame) - symbol.address < symbol.size))
				vector_push(&found, i);
		}
	return found;
}

static void merge(struct interpreted_stack *stack, struct walk *walk, const struct image *image,
		  const char *evaluator)
{
	SCOPED(vector_drop)
	struct indexes evaluators = find_evaluators(walk->trace, image, evaluator);

	interpreted_end_stretch(stack, 0, 0);
	for (size_t i = 0; i < stack->stretches.count; i++) {
		struct stretch *stretch = &stack->stretches.items[i];
		size_t pair = evaluators.count == stack->stretches.count ? i : 0;

		/* Past the end of a native walk that broke off. */
		stretch->marker = evaluators.count
					  ? walk->trace->frames.items[evaluators.items[pair]].sp
					  : UINT64_MAX;
		if (evaluators.count)
			walk_read_word(walk, stretch->marker, &stretch->link);
	}
	interpreted_merge(stack, walk);
	/* If the thread has woken since its capture, these frames may be from a later moment. */
	if (walk->thread->source == SOURCE_ASLEEP && target_has_run(walk->target, walk->thread))
		vector_each(frame, &walk->trace->frames)
			frame->guessed |= frame->walker == walk->walker;
}

void script_finish(const struct script_reader *reader, void *state, struct interpreted_stack *stack,
		   struct walk *walk, const struct image *image)
{
	for (int attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
		interpreted_clear(stack);
		if (reader->read(state)) {
			merge(stack, walk, image, reader->evaluator);
			return;
		}
	}
	interpreted_warn_unreadable(walk, reader->title);
}
