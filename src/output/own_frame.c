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

#define NAME_WIDTH_MAX 56

/* Replaces what lies between each outermost pair of those brackets with three dots. */
static void elide_brackets(char *name, char open, char close)
{
	char *out = name;

	for (const char *at = name; *at;) {
		const char *end = at;

		for (int depth = 0;
		     *at == open && *end && (depth += (*end == open) - (*end == close));)
			end++;
		if (*end && end - at > 4) {
			out = mempcpy(out, (char[]){ open, '.', '.', '.', close }, 5);
			at = end + 1;
		} else {
			*out++ = *at++;
		}
	}
	*out = '\0';
}

/* A C++ name can fill a screen. Its templates say least, then its parameters, then its scopes. */
char *own_frame_short_name(struct own_frame own)
{
	char *name = own_frame_name(own);
	const char *scope;

	if (strlen(name) > NAME_WIDTH_MAX && name[0] != '<')
		elide_brackets(name, '<', '>');
	if (strlen(name) > NAME_WIDTH_MAX)
		elide_brackets(name, '(', ')');
	while (strlen(name) > NAME_WIDTH_MAX && (scope = strstr(name, "::")) &&
	       strstr(scope + 2, "::"))
		memmove(name, scope + 2, strlen(scope + 2) + 1);
	return name;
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
	SCOPED(memory_drop) char *name = own_frame_short_name(own);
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
	SCOPED(memory_drop) char *name = own_frame_short_name(own);
	SCOPED(memory_drop) char *source = name_source(own.location);

	sink_print(sink, STYLE_FUNCTION, "%s", name);
	if (source)
		sink_print(sink, STYLE_SOURCE, "  %s", source);
	if (own.named_caller)
		sink_print(sink, STYLE_FUNCTION, " under %s", own.named_caller);
	if (own.frame->guessed)
		sink_print(sink, STYLE_DIM, " [guessed]");
}
