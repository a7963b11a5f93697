/* Naming the one frame that stands for a stack. */
#include "output/own_frame.h"

#include "runtimes/landmark.h"

#include <inttypes.h>

char *own_frame_name(struct own_frame own)
{
	if (own.location && own.location->function)
		return xstrdup(own.location->function);
	if (!own.frame)
		return xstrdup("-");
	if (own.frame->module)
		return xasprintf("%s+0x%" PRIx64, module_file_name(own.frame->module),
				 own.frame->offset);
	return xasprintf("0x%" PRIx64, own.frame->pc);
}

/* "table.c:88", which the caller frees, or NULL. */
static char *name_source(const struct location *location)
{
	if (!location || !location->file)
		return NULL;
	if (!location->line)
		return xstrdup(lbasename(location->file));
	return xasprintf("%s:%u", lbasename(location->file), location->line);
}

void own_frame_add(struct text *text, struct own_frame own)
{
	SCOPED(memory_drop) char *name = own_frame_name(own);
	SCOPED(memory_drop) char *source = name_source(own.location);

	text_add(text, "%s", name);
	if (source)
		text_add(text, " (%s)", source);
	if (own.named_caller)
		text_add(text, " under %s", own.named_caller);
	if (own.frame->guessed)
		text_add(text, " [guessed]");
}

void own_frame_print(struct sink *sink, struct own_frame own)
{
	if (!own.frame)
		return;
	SCOPED(memory_drop) char *name = own_frame_name(own);
	SCOPED(memory_drop) char *source = name_source(own.location);

	sink_print(sink, STYLE_FUNCTION, "%s", name);
	if (source)
		sink_print(sink, STYLE_SOURCE, "  %s", source);
	if (own.named_caller)
		sink_print(sink, STYLE_FUNCTION, " under %s", own.named_caller);
	if (own.frame->guessed)
		sink_print(sink, STYLE_DIM, " [guessed]");
}
