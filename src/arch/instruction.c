/* The instruction decoder. */
#include "arch/instruction_set.h"
#include "base/library.h"

#define CAPSTONE_FUNCTIONS(F) \
	F(cs_open) F(cs_close) F(cs_option) F(cs_malloc) F(cs_free) F(cs_disasm_iter)

struct decoder {
	const struct arch *arch;
	struct {
		CAPSTONE_FUNCTIONS(LIBRARY_POINTER)
	} api;
	csh handle;
	cs_insn *decoded;
};

struct error *decoder_open(const struct arch *arch, struct decoder **out)
{
	SCOPED(memory_drop) struct decoder *decoder = xcalloc(1, sizeof(*decoder));
	struct error *err = LIBRARY_LOAD(CAPSTONE_SONAME, CAPSTONE_FUNCTIONS, &decoder->api);

	if (err)
		return error_wrap(err, "loading the instruction decoder");
	if (decoder->api.cs_open(arch->instructions->family, arch->instructions->mode,
				 &decoder->handle) != CS_ERR_OK)
		return error_new(ERROR_UNSUPPORTED, "this build of Capstone can't decode %s",
				 arch->name);
	decoder->api.cs_option(decoder->handle, CS_OPT_DETAIL, CS_OPT_ON);
	decoder->decoded = decoder->api.cs_malloc(decoder->handle);
	decoder->arch = arch;
	*out = TAKE(decoder);
	return NULL;
}

void decoder_close(struct decoder *decoder)
{
	if (!decoder)
		return;
	decoder->api.cs_free(decoder->decoded, 1);
	decoder->api.cs_close(&decoder->handle);
	free(decoder);
}

bool decoder_decode(struct decoder *decoder, struct cursor code, uint64_t address,
		    struct instruction *out)
{
	const cs_insn *decoded = decoder->decoded;

	if (code.left == 0 || !decoder->api.cs_disasm_iter(decoder->handle, &code.at, &code.left,
							   &address, decoder->decoded))
		return false;
	*out = (struct instruction){
		.address = decoded->address,
		.size = (uint8_t)decoded->size,
		.mnemonic = decoded->mnemonic,
		.operands = decoded->op_str,
	};
	decoder->arch->instructions->describe(decoder->arch, decoded, out);
	return true;
}
