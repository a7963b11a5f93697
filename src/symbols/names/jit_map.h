/* The names that a JIT compiler gives its code, from perf maps and jitdump files. */
#pragma once

#include "base/error.h"
#include "symbols/names/location.h"

/* For jit_map_find: whatever was written last. */
#define JIT_TIME_LATEST UINT64_MAX

enum jit_format { JIT_PERF_MAP, JIT_DUMP };

struct jit_map;

/* An empty map, for one file. */
struct jit_map *jit_map_new(enum jit_format format);
void jit_map_free(struct jit_map *map);

/*
 * Reads what the file has gained since the last call. A line or record that is still being written
 * waits for the next call. After an error the map keeps what it had, and reads no more.
 */
struct error *jit_map_update(struct jit_map *map, int fd);

/*
 * The code at address at that time, interned in pool; or NULL. Of entries that overlap, the later
 * wins. A time is on the jitdump's clock, and a perf map's entries hold at all times.
 */
const struct location *jit_map_find(const struct jit_map *map, uint64_t address, uint64_t time,
				    struct location_pool *pool);
