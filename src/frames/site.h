/* What the native walkers know of each pc, worked out once however many frames share it. */
#pragma once

#include "frames/rule.h"

struct site {
	struct module *module; /* NULL outside any */
	uint64_t bias;
	struct rule *rule; /* NULL if there is none */
	bool is_code;
	/* No call pushed this return address: it is a signal trampoline or a coroutine's base. */
	bool is_planted;
};

struct sites;

struct sites *sites_new(struct target *t);
void sites_free(struct sites *sites);

/* The site is valid until the next lookup outside a module, and inside one until sites_free. */
const struct site *sites_lookup(struct sites *sites, uint64_t pc, bool is_return_address);

/* The same, but NULL outside a module's code. */
const struct site *sites_in_module(struct sites *sites, uint64_t pc, bool is_return_address);

struct code_range {
	uint64_t start, end;
};

/* The function that holds an address of the module, by its unwind entry. False if it has none. */
bool function_range(struct module *module, uint64_t address, struct code_range *out);
