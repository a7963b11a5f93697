/* Fuzzes a module, both as a file and as an image in a target's memory: symbols, CFI and DWARF. */
#include "symbols/module.h"

#include "fuzz.h"

#define ADDRESSES_MAX 64

struct probes {
	VECTOR(uint64_t) addresses;
};

static size_t read_input(void *input, uint64_t address, void *buffer, size_t size)
{
	struct cursor rest = cursor_at(*(struct cursor *)input, address);

	size = MIN(size, rest.left);
	if (size)
		memcpy(buffer, rest.at, size);
	return size;
}

static bool add_probe(void *context, const struct symbol *symbol)
{
	struct probes *probes = context;

	vector_push(&probes->addresses, symbol->address + symbol->size / 2);
	return probes->addresses.count < ADDRESSES_MAX;
}

static const void *classify(const char *function)
{
	return strchr(function, 'a');
}

static void question(struct module *module)
{
	struct probes probes = { 0 };
	struct symbol symbol;

	module_anchor(module, "main", &symbol);
	module_each_symbol(module, add_probe, &probes);
	module_eh_frame(module);
	module_debug_frame(module);
	vector_each(address, &probes.addresses) {
		module_bytes(module, *address);
		module_anchor_class(module, *address, classify);
		module_locate(module, *address, SYMBOLS_FULL);
	}
	vector_free(&probes.addresses);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct warnings warnings = { 0 };
	struct module_store *store = module_store_new(&(struct module_search){ 0 }, &warnings);
	struct cursor input = cursor_over(data, size);
	struct module_origin file = { .path = fuzz_file(data, size) };
	struct module_origin memory = { .path = "[gone]", .read = read_input, .context = &input };

	question(module_obtain(store, &file));
	question(module_obtain(store, &memory));
	module_store_free(store);
	warnings_clear(&warnings);
	return 0;
}
