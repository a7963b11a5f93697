/* Looking a symbol up by name in the module's own image, at once and without an index. */
#include "symbols/names/symbol_table.h"
#include "symbols/store.h"

bool module_anchor(struct module *module, const char *name, struct symbol *out)
{
	if (!module->image)
		return false;
	if (symbol_table_find_dynamic(module->image, name, out))
		return true;

	struct symbol_table full = symbol_table_full(module->image);

	return symbol_table_find(&full, name, out);
}

void module_each_anchor(struct module *module,
			bool (*visit)(void *context, const struct symbol *symbol), void *context)
{
	struct symbol_entry entry;

	if (!module->image)
		return;

	const struct symbol_table tables[] = { symbol_table_dynamic(module->image),
					       symbol_table_full(module->image) };

	for (size_t t = 0; t < ARRAY_SIZE(tables); t++)
		for (uint64_t i = 1; i < symbol_table_count(&tables[t]); i++)
			if (symbol_table_read(&tables[t], i, &entry) &&
			    !visit(context, &entry.symbol))
				return;
}
