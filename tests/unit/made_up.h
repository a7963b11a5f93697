/* A target that a test makes up: two threads, some code, and a page of data. */
#pragma once

#include "targets/target.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { CODE = 0x400000, DATA = 0x600000, AREA_SIZE = 4096, PID = 100, OTHER_TID = 101 };

struct made_up {
	struct target target;
	struct warnings warnings;
	uint32_t data[AREA_SIZE / sizeof(uint32_t)];
};

static size_t made_up_read(struct target *t, uint64_t address, void *buffer, size_t size)
{
	if (address - DATA >= AREA_SIZE)
		return 0;
	size = MIN(size, DATA + AREA_SIZE - address);
	memcpy(buffer, (char *)((struct made_up *)t)->data + (address - DATA), size);
	return size;
}

static struct error *made_up_threads(UNUSED struct target *t, struct tid_list *tids)
{
	tids->count = 0;
	vector_push(tids, PID);
	vector_push(tids, OTHER_TID);
	return NULL;
}

static void made_up_capture(UNUSED struct target *t, UNUSED const struct capture_request *request,
			    struct thread_snapshot *const *threads, size_t count)
{
	for (size_t i = 0; i < count; i++)
		threads[i]->state = THREAD_SLEEPING;
}

static void made_up_close(struct target *t)
{
	module_store_free(t->modules);
	warnings_clear(t->warnings);
	free(t);
}

static void made_up_load(UNUSED void *context, UNUSED struct image *image)
{
	fail_msg("no mapping has a file");
}

static int made_up_setup(void **state)
{
	static const struct target_ops ops = { .close = made_up_close,
					       .list_threads = made_up_threads,
					       .capture = made_up_capture,
					       .read = made_up_read };
	struct made_up *made_up = *state = xcalloc(1, sizeof(*made_up));
	struct target *t = &made_up->target;

	*t = (struct target){
		.ops = &ops,
		.info = { .kind = TARGET_CORE, .pid = PID, .arch = &arch_x86_64 },
		.space = address_space_new(made_up_load, NULL),
		.modules = module_store_new(&(struct module_search){ 0 }, &made_up->warnings),
		.warnings = &made_up->warnings,
	};
	address_space_add(t->space, &(struct mapping){ .start = CODE,
						       .end = CODE + AREA_SIZE,
						       .protection = PROT_READ | PROT_EXEC });
	address_space_add(t->space, &(struct mapping){ .start = DATA,
						       .end = DATA + AREA_SIZE,
						       .protection = PROT_READ | PROT_WRITE });
	return 0;
}

static int made_up_teardown(void **state)
{
	target_close(*state);
	return 0;
}

#define MADE_UP_TEST(test) cmocka_unit_test_setup_teardown(test, made_up_setup, made_up_teardown)
