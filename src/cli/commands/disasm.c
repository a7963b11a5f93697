/* `disasm`: a function's instructions, among its source lines. */
#include "analysis/values/examine.h"
#include "cli/selection.h"
#include "output/listing.h"

#include <inttypes.h>

/* Without a symbol nothing tells where the function starts or ends. */
#define NAMELESS_INSTRUCTIONS 32

/* inside is an address within the function, and start the one to list from if that has no symbol.
 */
static struct error *list_function(struct focus *focus, uint64_t inside, uint64_t start,
				   bool raw_jumps, struct listing *out)
{
	const struct image *image = address_space_image_at(focus->target->space, inside);
	struct listing_request request = { .arch = focus->target->info.arch,
					   .symbols = SYMBOLS_FULL,
					   .raw_jumps = raw_jumps };

	if (!image || !module_symbol_at(image->module, inside - image->bias, &request.function) ||
	    request.function.size == 0)
		return examine_instructions(focus, start, NAMELESS_INSTRUCTIONS, out);
	if (request.function.type == STT_OBJECT)
		return error_new(ERROR_NOT_FOUND, "%s is data, not a function: `x` shows data",
				 request.function.name);
	request.module = image->module;
	request.bias = image->bias;
	return listing_build(&request, out);
}

static struct error *run(struct session *session, const struct arguments *args)
{
	SCOPED(selection_drop) struct selection selection = { 0 };
	SCOPED(listing_release) struct listing listing = { 0 };
	struct error *err = selection_make(session, args, false, &selection);
	const char *modifiers, *wanted = selection_operand(&selection, args, &modifiers);
	const struct frame *frame =
		selection.focus.place.task ? frame_place_frame(&selection.focus.place) : NULL;
	uint64_t pc = frame ? frame->pc : 0, address = pc;

	/* gdb's /s and /m ask for source, which is always shown. */
	if (!err && (modifiers[strspn(modifiers, "sm")] || strstr(wanted, ",+")))
		err = error_new(ERROR_USAGE, "disasm takes just a function or an address: "
					     "x/20i shows a run of instructions, and x/20xb bytes");
	if (!err && *wanted)
		err = selection_code_address(&selection, wanted, &address);
	err = err
		      ?: list_function(&selection.focus,
				       address - (!*wanted && frame && frame->is_caller), address,
				       arguments_has(args, "raw-jumps"), &listing);
	if (err)
		return err;
	struct listing_view view = { .listing = &listing,
				     .sources = session->modules,
				     .addresses = true };

	/* A call that never returns may be its function's last instruction. */
	if (frame)
		view.pc = listing_row_at(&listing, pc - listing.bias)
				  ?: listing_row_at(&listing, pc - frame->is_caller - listing.bias);
	if (arguments_has(args, "json")) {
		selection_print_json(session, &selection, "sonde.disasm/1",
				     json_pack("{so so}", "function",
					       json_text(listing.function.name), "instructions",
					       listing_json(&view)));
		return NULL;
	}
	if (listing.function.name)
		sink_line(&session->out, STYLE_HEADING, "%s", listing.function.name);
	else
		sink_line(&session->out, STYLE_HEADING,
			  "from %#" PRIx64 ", which is in no known function", address);
	listing_print(&session->out, &view);
	return NULL;
}

const struct command disasm_command = {
	.name = "disasm",
	.aliases = (const char *const[]){ "disassemble", "disas", NULL },
	.operands = "[FUNCTION|ADDRESS]",
	.summary = "a function's instructions, among its source lines",
	.target = TAKES_TARGET,
	.max_operands = 1,
	.operand_types = { FLAG_FUNCTION },
	.shared = SHARED_ALL,
	.flags =
		(const struct flag[]){
			THREAD_FLAG,
			FRAME_FLAG,
			{ "raw-jumps", 0, FLAG_SWITCH, NULL,
			  "give jumps inside the function as addresses, not offsets", NULL },
			{ 0 },
		},
	.run = run,
};
