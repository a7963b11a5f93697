/* Naming an address: its function and, from DWARF, its line and the calls inlined there. */
#include "symbols/data/die.h"
#include "symbols/names/function_name.h"
#include "symbols/names/go_table.h"
#include "symbols/files/paths.h"
#include "symbols/names/units.h"

/* A place in the source, as a unit's tables give it. */
struct position {
	const char *file;
	uint32_t line;
};

/* What stays the same along one address's chain of inlined calls. */
struct lookup {
	struct module *module;
	struct unit *unit;
	const char *symbol;
};

static uint64_t number_attribute(Dwarf_Die *die, unsigned name, uint64_t otherwise)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? value : otherwise;
}

static struct position position_of_code(struct unit *unit, uint64_t address)
{
	Dwarf_Line *row = dwarf_getsrc_die(&unit->skeleton, address);
	int line;

	if (dwarf_lineno(row, &line) != 0)
		return (struct position){ 0 };
	return (struct position){ dwarf_linesrc(row, NULL, NULL), (uint32_t)MAX(line, 0) };
}

static struct position position_of_call(struct unit *unit, Dwarf_Die *call)
{
	struct position position = { .line = (uint32_t)number_attribute(call, DW_AT_call_line, 0) };
	Dwarf_Files *files;

	if (dwarf_getsrcfiles(&unit->skeleton, &files, NULL) == 0)
		position.file = dwarf_filesrc(
			files, number_attribute(call, DW_AT_call_file, SIZE_MAX), NULL, NULL);
	return position;
}

/* A relative directory, as reproducible builds record, is in the file's name already. */
static char *full_path(struct unit *unit, const char *file)
{
	Dwarf_Attribute attribute;
	const char *directory =
		dwarf_formstring(dwarf_attr(&unit->skeleton, DW_AT_comp_dir, &attribute));

	if (!file || strcmp(file, "???") == 0)
		return NULL;
	return path_join(file[0] != '/' && directory && directory[0] == '/' ? directory : NULL,
			 file);
}

/*
 * When gcc splits a function and inlines the part back, it records a call of the function by
 * itself, placed at its declaration. The source has no such call.
 */
static bool is_rejoined_part(Dwarf_Die *call, Dwarf_Die *holder)
{
	int line, column;

	return die_origin(*call).addr == die_origin(*holder).addr &&
	       dwarf_decl_line(call, &line) == 0 && dwarf_decl_column(call, &column) == 0 &&
	       number_attribute(call, DW_AT_call_line, 0) == (uint64_t)line &&
	       number_attribute(call, DW_AT_call_column, 0) == (uint64_t)column;
}

/* scope, or the one that it is really a part of. */
static struct scope *as_written(const struct unit *unit, struct scope *scope)
{
	for (struct scope *holder; scope && (holder = scopes_parent(unit->scopes, scope)) &&
				   is_rejoined_part(&scope->die, &holder->die);)
		scope = holder;
	return scope;
}

static struct scope *innermost_scope(struct unit *unit, uint64_t address)
{
	if (!unit->scopes)
		unit->scopes = scopes_read(&unit->die);
	return scopes_find(unit->scopes, address);
}

static const struct location *describe(const struct lookup *lookup, struct scope *scope,
				       struct position position)
{
	struct unit *unit = lookup->unit;
	SCOPED(memory_drop) char *file = full_path(unit, position.file);
	struct location location = { .function = lookup->symbol,
				     .file = file,
				     .line = position.line };

	scope = as_written(unit, scope);
	if (scope) {
		struct scope *holder = scopes_parent(unit->scopes, scope);

		location.function = function_name(lookup->module, &unit->die, &scope->die,
						  holder ? NULL : lookup->symbol);
		if (holder)
			location.caller =
				describe(lookup, holder, position_of_call(unit, &scope->die));
	} else if (!location.function && !location.file) {
		return NULL;
	}
	return location_intern(&lookup->module->store->locations, location);
}

static const struct location *locate(struct module *module, uint64_t address,
				     enum symbol_level level)
{
	struct symbol symbol = { 0 };
	const struct go_table *go = go_table_of(module);
	const struct location *in_go = go ? go_locate(go, address, level) : NULL;

	if (in_go)
		return in_go;
	module_symbol_at(module, address, &symbol);

	struct unit *unit = level == SYMBOLS_FULL ? units_find(module, address) : NULL;
	struct location location = { .function = symbol.name };

	if (unit)
		return describe(&(struct lookup){ module, unit, symbol.name },
				innermost_scope(unit, address), position_of_code(unit, address));
	return location.function ? location_intern(&module->store->locations, location) : NULL;
}

const struct location *module_locate(struct module *module, uint64_t address,
				     enum symbol_level level)
{
	bool added;

	module_report(module);
	if (level == SYMBOLS_NONE)
		return NULL;

	const struct location **cached =
		map_obtain_u64(&module->located[level], address, sizeof(*cached), &added);

	if (added)
		*cached = locate(module, address, level);
	return *cached;
}

bool module_scope_at(struct module *module, uint64_t address, size_t depth, Dwarf_Die *out)
{
	struct unit *unit = module_dwarf(module) ? units_find(module, address) : NULL;
	struct scope *scope = unit ? innermost_scope(unit, address) : NULL;

	for (; scope && depth; depth--)
		scope = scopes_parent(unit->scopes, as_written(unit, scope));
	if (scope)
		*out = scope->die;
	return scope;
}
