/* Disassembling one function into rows. */
#include "symbols/names/listing.h"

#include "symbols/names/imports.h"

#include <inttypes.h>

char *symbol_describe(struct module *module, uint64_t address)
{
	struct symbol symbol;

	if (!module || !module_symbol_at(module, address, &symbol))
		return NULL;
	if (address == symbol.address)
		return xstrdup(symbol.name);
	return xasprintf("%s+%#" PRIx64, symbol.name, address - symbol.address);
}

/* Frees name. */
static char *with_suffix(char *name, const char *suffix)
{
	return name ? reconcat(name, name, suffix, NULL) : NULL;
}

static bool jumps_inside(const struct listing *listing, const struct listing_row *row)
{
	return row->target && row->flow != FLOW_CALL &&
	       row->target - listing->function.address < listing->function.size;
}

static char *describe_target(const struct listing_request *request, struct decoder *decoder,
			     const struct listing *listing, const struct listing_row *row)
{
	struct module *module = request->module;
	char *name = NULL;

	if (jumps_inside(listing, row)) {
		if (!request->raw_jumps)
			name = xasprintf("+0x%" PRIx64, row->target - listing->function.address);
	} else if (module && request->symbols != SYMBOLS_NONE) {
		name = with_suffix(import_at_stub(module, decoder, row->target), "@plt")
			       ?: symbol_describe(module, row->target);
	}
	return name ?: xasprintf("%#" PRIx64, row->target + request->bias);
}

static char *describe_memory(const struct listing_request *request, uint64_t address)
{
	if (!address || !request->module || request->symbols == SYMBOLS_NONE)
		return NULL;
	return with_suffix(import_at_slot(request->module, address), "@got")
		       ?: symbol_describe(request->module, address);
}

static void describe_row(const struct listing_request *request, struct decoder *decoder,
			 const struct instruction *instruction, struct listing *listing,
			 struct listing_row *row)
{
	/* Naming a target uses the decoder, which holds the instruction's text. */
	SCOPED(memory_drop)
	char *text = *instruction->operands
			     ? xasprintf("%-6s %s", instruction->mnemonic, instruction->operands)
			     : xstrdup(instruction->mnemonic);
	SCOPED(memory_drop) char *note = describe_memory(request, instruction->memory);
	char *last_operand = strrchr(text, ' ');

	row->size = instruction->size;
	row->flow = instruction->flow;
	row->target = instruction->target;
	if (row->target && last_operand) {
		SCOPED(memory_drop) char *target = describe_target(request, decoder, listing, row);

		last_operand[1] = '\0';
		text = reconcat(text, text, target, NULL);
	}
	row->text = map_intern(&listing->texts, text);
	row->note = map_intern(&listing->texts, note);
}

static void mark_jump_targets(struct listing *listing)
{
	vector_each(row, &listing->rows) {
		struct listing_row *target = vector_floor(&listing->rows, address, row->target);

		if (jumps_inside(listing, row) && target && target->address == row->target)
			target->is_jump_target = true;
	}
}

struct error *listing_build(const struct listing_request *request, struct listing *out)
{
	const struct symbol *function = &request->function;
	const char *name = function->name ?: "the function";
	struct cursor code = request->code;
	SCOPED(decoder_drop) struct decoder *decoder = NULL;

	*out = (struct listing){ .function = *function, .bias = request->bias };
	if (function->size > LISTING_SIZE_MAX)
		return error_new(ERROR_LIMIT, "%s has over %d MiB of code, too much to list", name,
				 LISTING_SIZE_MAX >> 20);
	if (!code.at && request->module)
		code = module_bytes(request->module, function->address);
	if (code.failed || code.left == 0)
		return error_new(
			ERROR_NOT_FOUND,
			"the code of %s is not at hand: give its file with --exe or --sysroot",
			name);
	struct error *err = decoder_open(request->arch, &decoder);

	if (err)
		return err;
	for (uint64_t offset = 0; offset < MIN(function->size, code.left);) {
		struct listing_row *row = vector_append(&out->rows);
		struct instruction instruction;

		row->address = function->address + offset;
		if (decoder_decode(decoder, cursor_at(code, offset), row->address, &instruction)) {
			describe_row(request, decoder, &instruction, out, row);
		} else {
			row->size = request->arch->elf_machine == EM_AARCH64 ? 4 : 1;
			row->text = "(bad)";
		}
		if (request->module)
			row->location =
				module_locate(request->module, row->address, request->symbols);
		offset += row->size;
	}
	mark_jump_targets(out);
	return NULL;
}

void listing_release(struct listing *listing)
{
	vector_free(&listing->rows);
	map_free(&listing->texts);
}

const struct listing_row *listing_row_at(const struct listing *listing, uint64_t address)
{
	const struct listing_row *row = vector_floor(&listing->rows, address, address);

	return row && address - row->address < row->size ? row : NULL;
}
