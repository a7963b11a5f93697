/*
 * The bytes of a core, by offset, wherever they come from. They are read through a small cache
 * rather than mapped: a mapping would pull in the holes around each stack, and would kill sonde
 * if the file shrank.
 */
#pragma once

#include "targets/target.h"

struct core_file;

/* path may be "-". A file that doesn't start as ELF does is taken to be compressed. */
struct error *core_file_open(const char *path, const struct target_context *context,
			     struct core_file **out);
void core_file_close(struct core_file *file);

/* Makes the first size bytes readable, or as many as there are. Only unpacking can fail. */
struct error *core_file_reach(struct core_file *file, uint64_t size);

/* The same, for the last time: whatever follows is never unpacked. */
struct error *core_file_finish(struct core_file *file, uint64_t size);

/* How many bytes are readable so far. */
uint64_t core_file_size(const struct core_file *file);

/* What was wrong with the compressed data, or NULL. */
const char *core_file_damage(const struct core_file *file);

/* Gives how many bytes it got. */
size_t core_file_read(struct core_file *file, uint64_t offset, void *buffer, size_t size);
