/* The one spelling of a frame's members. */
#include "analysis/frame_json.h"

#include "base/json.h"
#include "runtimes/runtime.h"

static const struct flag {
	const char *keys[2]; /* by style */
	size_t offset;
	bool is_always_in_look;
} flags[] = {
	{ { "guessed", "guessed" }, offsetof(struct frame, guessed), true },
	{ { "return_address", "caller" }, offsetof(struct frame, is_caller), true },
	{ { "signal", "signal" }, offsetof(struct frame, is_signal), false },
	{ { "runtime", "runtime" }, offsetof(struct frame, named_by_runtime), false },
};

static void put(json_t *object, const char *key, json_t *value, bool always)
{
	if (always || !(json_is_null(value) || json_is_false(value)))
		json_object_set_new(object, key, value);
}

void location_to_json(const struct location *location, enum frame_style style, json_t *object)
{
	bool always = style == FRAME_IN_LOOK;

	put(object, "function", json_text(location->function), always);
	if (always || location->file)
		json_set_path(object, "file", location->file);
	put(object, "line", json_known(location->line), always);
	if (always)
		put(object, "inlined", json_boolean(location->caller), true);
	if (always || location->language)
		put(object, "language",
		    json_string(location->language ? location->language->name : "native"), true);
	put(object, "generated", json_boolean(location->generated), false);
}

void frame_flags_to_json(const struct frame *frame, enum frame_style style, json_t *object)
{
	for (const struct flag *flag = flags; flag < flags + ARRAY_SIZE(flags); flag++)
		put(object, flag->keys[style],
		    json_boolean(*(const bool *)((const char *)frame + flag->offset)),
		    style == FRAME_IN_LOOK && flag->is_always_in_look);
}

json_t *frame_json(const struct frame *frame, const struct location *location)
{
	struct frame shown = *frame;
	json_t *object = json_pack("{s:o}", "pc", json_address(frame->pc));

	json_set_path(object, "module", frame->module ? module_path(frame->module) : NULL);
	put(object, "offset", frame->module ? json_address(frame->offset) : json_null(), true);
	/* A language says as much. */
	shown.named_by_runtime &= !location_is_interpreted(location);
	location_to_json(location ?: &(struct location){ 0 }, FRAME_IN_LOOK, object);
	put(object, "walker", json_string(walker_name(frame->walker)), true);
	frame_flags_to_json(&shown, FRAME_IN_LOOK, object);
	return object;
}

struct location location_from_json(const json_t *object, struct map *strings)
{
	int64_t line = member_integer(object, "line");

	return (struct location){
		.function = member_text(object, "function"),
		.file = member_path(object, "file", strings),
		.line = line > 0 && line <= UINT32_MAX ? (uint32_t)line : 0,
		.language = language_named(member_text(object, "language")),
		.generated = member_flag(object, "generated"),
	};
}

void frame_flags_from_json(struct frame *frame, enum frame_style style, const json_t *object)
{
	for (const struct flag *flag = flags; flag < flags + ARRAY_SIZE(flags); flag++)
		*(bool *)((char *)frame + flag->offset) = member_flag(object, flag->keys[style]);
	frame->named_by_runtime |= location_is_interpreted(frame->location);
}
