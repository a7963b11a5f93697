/*
 * Frames as JSON, and back. A look lists each call of a frame with every member. A recording nests
 * the calls in their frame, and leaves out the members that are unknown or false.
 */
#pragma once

#include "frames/trace.h"

#include <jansson.h>

enum frame_style { FRAME_IN_LOOK, FRAME_IN_RECORDING };

/* One call in a look. location is a link of the frame's chain, or NULL. */
json_t *frame_json(const struct frame *frame, const struct location *location);

/* Each adds its members to the object. */
void location_to_json(const struct location *location, enum frame_style style, json_t *object);
void frame_flags_to_json(const struct frame *frame, enum frame_style style, json_t *object);

/* It has no caller yet, and its strings are the object's. */
struct location location_from_json(const json_t *object, struct map *strings);

/* The frame's location is set already. */
void frame_flags_from_json(struct frame *frame, enum frame_style style, const json_t *object);
