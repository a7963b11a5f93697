/* Telling from a call instruction which of a library's functions was called. */
#include "profile/stand_ins.h"

#include "symbols/names/imports.h"

static char *import_called(struct decoder *decoder, struct module *module, uint64_t return_address)
{
	/* x86's call to a stub and its call through a slot; aarch64's only size. */
	static const unsigned sizes[] = { 5, 6, 4 };
	struct instruction call;
	char *name = NULL;

	for (size_t i = 0; !name && i < ARRAY_SIZE(sizes); i++) {
		uint64_t address = return_address - sizes[i];

		if (decoder_decode(decoder, module_bytes(module, address), address, &call) &&
		    call.flow == FLOW_CALL && call.size == sizes[i])
			name = call.target ? import_at_stub(module, decoder, call.target)
					   : import_at_slot(module, call.memory);
	}
	return name;
}

const struct location *stand_in_imported(struct stand_ins *stand_ins, const struct arch *arch,
					 struct location_pool *pool, const struct frame *caller,
					 struct module *library)
{
	if (!arch || !caller->module || !caller->is_caller || !module_elf(caller->module))
		return NULL;

	const uint64_t key[] = { (uintptr_t)caller->module, caller->offset, (uintptr_t)library };
	bool added;
	const struct location **known =
		map_obtain(&stand_ins->imports, key, sizeof(key), sizeof(*known), &added);
	struct symbol exported;

	if (!added)
		return *known;
	if (!stand_ins->tried_decoder)
		error_free(decoder_open(arch, &stand_ins->decoder));
	stand_ins->tried_decoder = true;

	SCOPED(memory_drop)
	char *name = stand_ins->decoder
			     ? import_called(stand_ins->decoder, caller->module, caller->offset)
			     : NULL;

	if (name && module_anchor(library, name, &exported))
		*known = location_intern(pool, (struct location){ .function = name });
	return *known;
}

void stand_ins_release(struct stand_ins *stand_ins)
{
	map_free(&stand_ins->imports);
	decoder_close(stand_ins->decoder);
}
