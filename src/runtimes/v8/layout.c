/* V8's layout: the exported constants, and the few that have to be inferred from them. */
#include "runtimes/v8/layout.h"

#define PREFIX "v8dbg_"
#define MAJOR_SYMBOL "_ZN2v88internal7Version6major_E"
#define OPCODE_SIZES_SYMBOL "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE"

/* The versions that the inferred offsets are known to hold for. */
#define MAJOR_OLDEST 10
#define MAJOR_NEWEST 14

#define REQUIRED (V8_ABSENT + 1)
#define FIELD(name) offsetof(struct v8_constants, name)

/* A name that ends in "__" is followed by a C++ type, which changes between versions. */
static const struct constant {
	const char *name;
	size_t field;
	int32_t fallback;
} constants[] = {
	{ "TaggedSize", FIELD(tagged_size), REQUIRED },
	{ "FirstNonstringType", FIELD(first_nonstring), REQUIRED },
	{ "type_JSFunction__", FIELD(first_function), REQUIRED },
	{ "LastJSFunctionType", FIELD(last_function), V8_ABSENT },
	{ "type_SharedFunctionInfo__", FIELD(shared_type), REQUIRED },
	{ "type_ScopeInfo__", FIELD(scope_type), REQUIRED },
	{ "type_Script__", FIELD(script_type), REQUIRED },
	{ "type_DebugInfo__", FIELD(debug_info_type), V8_ABSENT },
	{ "type_BytecodeArray__", FIELD(bytecode_type), REQUIRED },
	{ "type_Code__", FIELD(code_type), REQUIRED },
	{ "type_InstructionStream__", FIELD(stream_type), V8_ABSENT },
	{ "type_ByteArray__", FIELD(bytes_type), REQUIRED },
	{ "type_TrustedByteArray__", FIELD(trusted_bytes_type), V8_ABSENT },
	{ "off_fp_context", FIELD(frame_marker), REQUIRED },
	{ "off_fp_function", FIELD(frame_function), REQUIRED },
	{ "off_fp_bytecode_array", FIELD(frame_bytecode), REQUIRED },
	{ "off_fp_bytecode_offset", FIELD(frame_bytecode_offset), REQUIRED },
	{ "class_Map__instance_type__", FIELD(map_type), REQUIRED },
	{ "class_FixedArrayBase__length__", FIELD(array_length), 8 },
	{ "class_FixedArray__data__", FIELD(array_data), REQUIRED },
	{ "class_String__length__", FIELD(string_length), REQUIRED },
	{ "class_SeqOneByteString__chars__", FIELD(string_data), REQUIRED },
	{ "class_ConsString__first__", FIELD(cons_first), REQUIRED },
	{ "class_ConsString__second__", FIELD(cons_second), REQUIRED },
	{ "class_ThinString__actual__", FIELD(thin_actual), REQUIRED },
	{ "class_SlicedString__parent__", FIELD(sliced_parent), REQUIRED },
	{ "class_SlicedString__offset__", FIELD(sliced_offset), REQUIRED },
	{ "class_ExternalString__resource__", FIELD(external_resource), REQUIRED },
	{ "class_JSFunction__shared__", FIELD(function_shared), REQUIRED },
	{ "class_SharedFunctionInfo__name_or_scope_info__", FIELD(shared_name), REQUIRED },
	{ "class_SharedFunctionInfo__script_or_debug_info__", FIELD(shared_script), REQUIRED },
	{ "class_SharedFunctionInfo__script__", FIELD(shared_script), REQUIRED },
	{ "class_Script__name__", FIELD(script_name), REQUIRED },
	{ "class_Script__source__", FIELD(script_source), REQUIRED },
	{ "class_BytecodeArray__data__", FIELD(bytecode_data), REQUIRED },
	{ "class_BytecodeArray__wrapper__", FIELD(bytecode_wrapper), V8_ABSENT },
	{ "class_Code__instruction_start__", FIELD(code_start), 40 },
	{ "class_Code__instruction_size__", FIELD(code_size), 56 },
	{ "scopeinfo_idx_ncontextlocals", FIELD(scope_local_count), REQUIRED },
	{ "scopeinfo_idx_first_vars", FIELD(scope_first_variable), REQUIRED },
	{ "DeoptimizationDataLiteralArrayIndex", FIELD(deopt_literals), 2 },
	{ "DeoptimizationDataSharedFunctionInfoIndex", FIELD(deopt_shared), 6 },
	{ "DeoptimizationDataWrappedSharedFunctionInfoIndex", FIELD(deopt_shared), 6 },
	{ "DeoptimizationDataInliningPositionsIndex", FIELD(deopt_inlinings), 7 },
};

static int32_t *field_of(struct v8_constants *is, const struct constant *constant)
{
	return (int32_t *)((char *)is + constant->field);
}

/* A variable that is zero has no bytes in the file, and reads as zero here too. */
static int32_t read_variable(struct module *module, const struct symbol *symbol)
{
	struct cursor bytes = module_bytes(module, symbol->address);

	return (int32_t)cursor_u32(&bytes);
}

static bool name_matches(const char *name, const char *wanted)
{
	size_t length = strlen(wanted);

	return strncmp(name, wanted, length) == 0 && (!name[length] || wanted[length - 1] == '_');
}

static bool take_constant(void *context, const struct symbol *symbol)
{
	struct v8_layout *layout = context;

	if (strncmp(symbol->name, PREFIX, strlen(PREFIX)) != 0)
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(constants); i++)
		if (name_matches(symbol->name + strlen(PREFIX), constants[i].name))
			*field_of(&layout->is, &constants[i]) =
				read_variable(layout->module, symbol);
	return true;
}

static bool read_constants(struct v8_layout *layout)
{
	struct v8_constants *is = &layout->is;

	for (size_t i = 0; i < ARRAY_SIZE(constants); i++)
		*field_of(is, &constants[i]) = constants[i].fallback;
	module_each_symbol(layout->module, take_constant, layout);
	for (size_t i = 0; i < ARRAY_SIZE(constants); i++) {
		int32_t value = *field_of(is, &constants[i]);

		if (value != V8_ABSENT && (value < INT16_MIN || value > UINT16_MAX))
			return false;
	}

	/* The version that gave bytecode a wrapper also moved these tables forward by a slot. */
	int32_t moved = is->bytecode_wrapper == V8_ABSENT ? 0 : is->tagged_size;

	is->bytecode_positions = 32 - moved;
	is->code_data = 16 - moved;
	is->code_positions = 24 - moved;
	/* The types of class constructors and built-in constructors follow that of functions. */
	if (is->last_function == V8_ABSENT)
		is->last_function = is->first_function + 15;
	/* Builds with compressed pointers have another size. */
	return is->tagged_size == sizeof(uint64_t);
}

static struct module *find_module(struct target *t)
{
	const struct image *image = target_main_image(t);
	size_t position = 0;

	while (!image_anchor(image, PREFIX "TaggedSize"))
		if (!(image = address_space_next_image(t->space, "libnode", &position)))
			return NULL;
	return image->module;
}

bool v8_layout_find(struct target *t, struct v8_layout *out)
{
	struct symbol symbol;
	int32_t major = 0;

	*out = (struct v8_layout){ .module = find_module(t), .opcode_sizes.failed = true };
	if (!out->module)
		return false;
	if (module_anchor(out->module, MAJOR_SYMBOL, &symbol))
		major = read_variable(out->module, &symbol);
	if (major < MAJOR_OLDEST || major > MAJOR_NEWEST || t->info.arch != &arch_x86_64 ||
	    !read_constants(out)) {
		target_note_blind_spot(
			t, WARNING_UNKNOWN_RUNTIME,
			"the layout of this V8 %d for %s is unknown, so only its native "
			"frames are shown",
			major, t->info.arch->name);
		return false;
	}
	out->position_flag_bits = major < 14 ? 1 : 2;
	if (module_anchor(out->module, OPCODE_SIZES_SYMBOL, &symbol)) {
		struct cursor bytes = module_bytes(out->module, symbol.address);

		out->opcode_sizes = cursor_slice(&bytes, symbol.size);
	}
	return true;
}
