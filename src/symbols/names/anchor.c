/* Looking a symbol up by name in the module's own image, at once and without an index. */
#include "symbols/names/symbol_table.h"
#include "symbols/store.h"

static bool find_anchor(struct module *module, const char *name, struct symbol *out)
{
	if (!module->image)
		return false;
	if (symbol_table_find_dynamic(module->image, name, out))
		return true;

	struct symbol_table full = symbol_table_full(module->image);

	return symbol_table_find(&full, name, out);
}

/* Every process that has the module asks for the same names, and a full table has no index. */
bool module_anchor(struct module *module, const char *name, struct symbol *out)
{
	bool added;
	struct anchor {
		struct symbol symbol;
		bool exists;
	} *anchor = map_obtain(&module->anchors, name, strlen(name), sizeof(*anchor), &added);

	if (added)
		anchor->exists = find_anchor(module, name, &anchor->symbol);
	if (anchor->exists)
		*out = anchor->symbol;
	return anchor->exists;
}

static void classify_functions(struct module *module, anchor_classifier *classify)
{
	const struct symbol_table tables[] = { symbol_table_dynamic(module->image),
					       symbol_table_full(module->image) };
	struct symbol_entry entry;
	const struct symbol *symbol = &entry.symbol;
	const void *found;

	for (size_t t = 0; t < ARRAY_SIZE(tables); t++)
		for (uint64_t i = 1; i < symbol_table_count(&tables[t]); i++)
			if (symbol_table_read(&tables[t], i, &entry) && symbol->type == STT_FUNC &&
			    (found = classify(symbol->name)))
				ranges_add(&module->classes, symbol->address,
					   symbol->address + symbol->size, (uintptr_t)found);
	ranges_sort(&module->classes);
}

const void *module_anchor_class(struct module *module, uint64_t address,
				anchor_classifier *classify)
{
	if (module->image && !module->is_classified)
		classify_functions(module, classify);
	module->is_classified = true;

	const struct range *range = ranges_find(&module->classes, address, NULL);

	/* NOLINTNEXTLINE(performance-no-int-to-ptr): it was a pointer */
	return range ? (const void *)(uintptr_t)range->value : NULL;
}
