/* Ruby 3. */
#include "runtimes/runtime.h"
#include "runtimes/ruby/ruby.h"

const struct language ruby_language = { .name = "ruby" };

static const struct ruby_layout layouts[] = {
	{ "3.1.", 40, 64, 120, true, 32, 80 },
	{ "3.2.", 48, 64, 112, false, 32, 80 },
	{ "3.3.", 48, 56, 112, false, 72, 88 },
	{ "3.4.", 48, 56, 112, false, 72, 88 },
};

static const char *const images[] = { "libruby", "ruby", NULL };

static bool is_standard_library(const char *file)
{
	return file[0] == '<' || (strstr(file, "/lib/ruby/") && !strstr(file, "/gems/"));
}

static enum frame_role role(const struct frame *frame, const struct location *location)
{
	if (location && location->language)
		return !location->file || is_standard_library(location->file) ? FRAME_LIBRARY
									      : FRAME_OWN;
	/* The standard library has halves in C. */
	if (frame->module && is_standard_library(module_path(frame->module) ?: ""))
		return FRAME_GLUE;
	return script_holds_frame(frame, images) ? FRAME_MACHINERY : FRAME_UNCLAIMED;
}

static void *ruby_open(struct target *t)
{
	const struct image *image = script_find_image(t, images, "ruby_version");
	char version[8] = "";

	if (!image)
		return NULL;
	target_read(t, image_anchor(image, "ruby_version"), version, sizeof(version) - 1);
	for (const struct ruby_layout *layout = layouts; layout < layouts + ARRAY_SIZE(layouts);
	     layout++)
		if (strncmp(version, layout->version, strlen(layout->version)) == 0 &&
		    t->info.arch->word_size == 8)
			return xmemdup(&(struct ruby){ t, image, layout, .memory.target = t },
				       sizeof(struct ruby), sizeof(struct ruby));
	target_note_blind_spot(
		t, WARNING_UNKNOWN_RUNTIME,
		"the layout of this Ruby %s for %s is unknown, so only its native frames are shown",
		version, t->info.arch->name);
	return NULL;
}

static void ruby_begin(void *state)
{
	struct ruby *ruby = state;

	remote_forget(&ruby->memory);
	ruby->threads_listed = false;
}

static void ruby_close(void *state)
{
	struct ruby *ruby = state;

	ruby_begin(ruby);
	vector_free(&ruby->threads);
	map_free(&ruby->tids);
	interpreted_release(&ruby->stack);
	free(ruby);
}

const struct runtime ruby_runtime = {
	.name = "ruby",
	.language = &ruby_language,
	.title = "Ruby",
	.role = role,
	.reads_heap = true,
	.open = ruby_open,
	.close = ruby_close,
	.begin = ruby_begin,
	.walker = &ruby_walker,
	.explain_wait = ruby_explain_wait,
};
