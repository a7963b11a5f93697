/*
 * Whether the library at an address of a live process is still the one that the mappings name. A
 * library that is unloaded often gives its very address to the next, and the mappings, a thread's
 * stack and the library's file are each read at a different instant.
 */
#pragma once

#include "targets/target.h"

/* What is known of the libraries that have started at one address. */
struct tenancy {
	uint64_t mark;  /* of the present one's first bytes, which hold its build id */
	uint64_t since; /* the reading of the mappings, counted from 1, that first had it */
	uint64_t last_seen;
	bool is_stale;    /* memory has shown another since the last reading */
	bool has_changed; /* ever */
};

/* Notes the mark of a head that was read since the mappings were, which spares reading it again. */
void tenancy_keep_mark(struct map *marks, const struct image_head *head);

/* After each reading of the mappings. */
void tenancies_update(struct target *t, const struct map *marks);

/* NULL for the program itself, which stays, and in a target that isn't live. */
const struct tenancy *tenancy_of(const struct target *t, const struct image *image);

/* The mark of what is in memory now, where the mappings have a library at address; else 0. */
uint64_t tenancy_read_mark(struct target *t, uint64_t address);

/* For one that is known in some other way to have gone. */
void tenancy_set_stale(struct target *t, struct image *image);

/* Each compares images with memory, and sets is_stale. */
void tenancies_check_all(struct target *t);
void tenancy_check(struct target *t, struct image *image);

/* Makes that comparison with the very bytes that give the build id. */
bool tenancy_read_headers(struct target *t, struct image *image, struct loaded_headers *out);

/* The kernel told of code from path at address, which may have gone again since. */
void tenancy_note_mapping(struct target *t, uint64_t address, const char *path);
