/* Unpacking a compressed or piped core into an unnamed sparse file, as far as it is asked for. */
#pragma once

#include "targets/sparse_file.h"
#include "targets/target.h"

struct unpacker;

/* input is borrowed. The bytes go into *output, which the caller releases in any case. */
struct error *unpacker_open(int input, const struct target_context *context,
			    struct sparse_file *output, struct unpacker **out);

/* Unpacks until the output has size bytes, or the input ends or turns out to be damaged. */
struct error *unpacker_advance(struct unpacker *unpacker, uint64_t size);

/* What the decompressor found wrong with the input, or NULL. */
const char *unpacker_damage(const struct unpacker *unpacker);

void unpacker_close(struct unpacker *unpacker);
