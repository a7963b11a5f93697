/* `regs`: the registers that were recovered for a frame. */
#include "cli/selection.h"

#include <inttypes.h>

#define VALUE_COLUMN 8
#define MEANING_COLUMN 28

static void print_register(struct sink *out, struct focus *focus, unsigned number, uint64_t value)
{
	const struct arch *arch = focus->target->info.arch;
	const char *symbol = focus_symbol(focus, value);

	sink_print(out, STYLE_SOURCE, "%s", arch->registers[number].name);
	sink_pad(out, VALUE_COLUMN);
	sink_print(out, STYLE_PLAIN, "0x%" PRIx64, value);
	if (symbol) {
		sink_pad(out, MEANING_COLUMN);
		sink_print(out, STYLE_FUNCTION, "<%s>", symbol);
	} else if (!address_space_mapping_at(focus->target->space, value)) {
		sink_pad(out, MEANING_COLUMN);
		sink_print(out, STYLE_DIM, "%" PRId64, sign_extend(value, arch->word_size));
	}
	sink_end_line(out);
}

/* The registers that the operands name, or all. */
static struct error *wanted_registers(const struct arch *arch, const struct arguments *args,
				      uint64_t *mask)
{
	*mask = args->operands.count ? 0 : UINT64_MAX;
	for (size_t i = 0; i < args->operands.count; i++) {
		const char *name = args->operands.items[i];
		int number = register_named(arch, name + (*name == '$'));

		if (number < 0)
			return error_new(ERROR_NOT_FOUND,
					 "there is no register %s: `regs` lists them", name);
		*mask |= REGISTER_BIT(number);
	}
	return NULL;
}

static struct error *run(struct session *session, const struct arguments *args)
{
	SCOPED(selection_drop) struct selection selection = { 0 };
	const struct arch *arch = session->target->info.arch;
	bool json = arguments_has(args, "json");
	uint64_t wanted;
	struct error *err = wanted_registers(arch, args, &wanted)
				    ?: selection_make(session, args, true, &selection);

	if (err)
		return err;
	struct registers registers = frame_place_registers(&selection.focus.place, arch);
	SCOPED(memory_drop) char *unknown = xstrdup("");
	json_t *values = json_object();

	for (unsigned i = 0; i < arch->register_count; i++) {
		const char *name = arch->registers[i].name;
		bool known = registers_has(&registers, i);

		if (!name || !(wanted & REGISTER_BIT(i)))
			continue;
		if (json)
			json_object_set_new(values, name,
					    known ? json_address(registers.values[i])
						  : json_null());
		else if (known)
			print_register(&session->out, &selection.focus, i, registers.values[i]);
		else
			unknown = reconcat(unknown, unknown, " ", name, NULL);
	}
	if (json)
		selection_print_json(session, &selection, "sonde.regs/1",
				     json_pack("{sO}", "registers", values));
	else if (*unknown)
		sink_line(&session->out, STYLE_DIM, "unknown in this frame:%s", unknown);
	json_decref(values);
	return NULL;
}

const struct command regs_command = {
	.name = "regs",
	.aliases = (const char *const[]){ "registers", NULL },
	.operands = "[NAME...]",
	.summary = "the registers that are known in a frame",
	.target = TAKES_TARGET,
	.max_operands = UINT_MAX,
	.shared = SHARED_ALL,
	.flags = selection_flags,
	.run = run,
};
