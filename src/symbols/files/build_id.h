/* Build ids, and the load layout that an ELF image's first bytes give. */
#pragma once

#include "base/cursor.h"

#define BUILD_ID_MAX 64

struct build_id {
	uint8_t size; /* 0 if there is none */
	uint8_t bytes[BUILD_ID_MAX];
};

struct build_id_text {
	char text[2 * BUILD_ID_MAX + 1];
};

struct build_id_text build_id_format(const struct build_id *id);
bool build_id_parse(const char *hex, struct build_id *out);
bool build_id_equal(const struct build_id *a, const struct build_id *b);

/* Reads up to size bytes at address and gives how many it got. */
typedef size_t read_memory_fn(void *context, uint64_t address, void *buffer, size_t size);

/* What the headers of an ELF image that is loaded in memory say of it. */
struct loaded_headers {
	struct build_id build_id;
	uint64_t bias;    /* address in memory less address in the file */
	uint64_t end;     /* of its last segment, in memory */
	uint64_t dynamic; /* the address of its dynamic section in memory, or 0 */
};

/* As a rule, this much holds an image's headers and its build id. */
#define IMAGE_HEAD_BYTES 1024

/* The start of an image, read at one instant and with one system call. */
struct image_head {
	read_memory_fn *read;
	void *context;
	uint64_t start;
	size_t size;
	uint8_t bytes[IMAGE_HEAD_BYTES];
};

void image_head_read(struct image_head *head, read_memory_fn *read, void *context, uint64_t start);

/* False if it starts with no ELF header. */
bool loaded_headers_decode(const struct image_head *head, struct loaded_headers *out);
