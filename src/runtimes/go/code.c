/* Sites, and finding variables and calls in Go's machine code. */
#include "runtimes/go/code.h"

#include <elf.h>

/* How far after aarch64's adrp the rest of an address is looked for. */
#define PAGE_USES_MAX 3

static const struct {
	const char *function;
	enum go_exit exit;
} exits[] = {
	{ "runtime.goexit", EXIT_NONE },
	{ "runtime.clone", EXIT_NONE },
	{ "runtime.rt0_go", EXIT_NONE },
	{ "runtime.mcall", EXIT_NONE },
	{ "runtime.sigpanic", EXIT_INJECTED },
	{ "runtime.sigpanic0", EXIT_INJECTED },
	{ "runtime.asyncPreempt", EXIT_INJECTED },
	{ "runtime.debugCallV2", EXIT_INJECTED },
	{ "runtime.sigtramp", EXIT_TO_HANDLER },
	{ "crosscall2", EXIT_TO_C },
	{ "runtime.systemstack", EXIT_SYSTEM_STACK },
	{ "runtime.morestack", EXIT_MORE_STACK },
	{ "runtime.asmcgocall", EXIT_C_CALL },
	{ "runtime.cgocallback", EXIT_CALLBACK },
};

enum go_exit go_exit_of(const char *function)
{
	for (size_t i = 0; function && i < ARRAY_SIZE(exits); i++)
		if (strcmp(exits[i].function, function) == 0)
			return exits[i].exit;
	return EXIT_PLAIN;
}

const struct go_site *go_site_at(struct go *go, uint64_t address)
{
	const struct go_site **recent = &go->recent[(address ^ address >> 8) % RECENT_SITES];
	struct go_function function;

	if (*recent && (*recent)->address == address)
		return *recent;

	struct go_site *site = map_find_u64(&go->sites, address);

	if (site)
		return *recent = site;
	if (!go_function_at(go->table, address - go->bias, &function))
		return NULL;
	site = map_obtain_u64(&go->sites, address, sizeof(*site), NULL);
	*site = (struct go_site){
		.address = address,
		.function = function,
		.frame_size =
			(uint32_t)MAX(go_frame_size(go->table, &function, address - go->bias), 0),
		.exit = go_exit_of(function.name),
		.defers = go_defer_data(go->table, &function),
	};
	if (site->exit == EXIT_PLAIN && (function.flags & GO_TOP_FRAME))
		site->exit = EXIT_NONE;
	return *recent = site;
}

const struct location *go_names_at(const struct go *go, uint64_t address)
{
	return module_locate(go->module, address - go->bias, SYMBOLS_FULL);
}

static struct cursor code_of(const struct go *go, const struct go_function *function)
{
	struct cursor code = module_bytes(go->module, function->start);

	return cursor_slice(&code, function->end - function->start);
}

static uint32_t u32_at(struct cursor code, size_t offset)
{
	code = cursor_at(code, offset);
	return cursor_u32(&code);
}

static int64_t signed_bits(uint64_t value, unsigned count)
{
	return (int64_t)(value << (64 - count)) >> (64 - count);
}

/* A 64-bit instruction whose operand is relative to the next one's address; else 0. */
static uint64_t x86_operand(struct cursor code, size_t at, uint64_t address)
{
	enum { SIZE = 7 };

	if (at + SIZE > code.left || (code.at[at] & 0xfb) != 0x48 || (code.at[at + 2] & 0xc7) != 5)
		return 0;
	return address + SIZE + (uint64_t)signed_bits(u32_at(code, at + 3), 32);
}

/* An adrp, and then an add, a load or a store from its register; else 0. */
static uint64_t arm_operand(struct cursor code, size_t at, uint64_t address)
{
	uint32_t adrp = u32_at(code, at);

	if ((adrp & 0x9f000000) != 0x90000000)
		return 0;

	uint64_t pages = (uint64_t)signed_bits((adrp >> 3 & 0x1ffffc) | (adrp >> 29 & 3), 21);
	uint64_t page = (address & ~UINT64_C(0xfff)) + (pages << 12);

	for (size_t i = 1; i <= PAGE_USES_MAX; i++) {
		uint32_t use = u32_at(code, at + 4 * i);
		uint64_t offset = use >> 10 & 0xfff;

		if ((use >> 5 & 31) != (adrp & 31))
			continue;
		if ((use & 0xffc00000) == 0x91000000)
			return page + offset;
		if ((use & 0x3f000000) == 0x39000000)
			return page + (offset << (use >> 30));
	}
	return 0;
}

static uint64_t x86_destination(struct cursor code, size_t at, uint64_t address)
{
	if (code.at[at] != 0xe8 && code.at[at] != 0xe9)
		return 0;
	return address + 5 + (uint64_t)signed_bits(u32_at(code, at + 1), 32);
}

static uint64_t arm_destination(struct cursor code, size_t at, uint64_t address)
{
	uint32_t branch = u32_at(code, at);

	if ((branch & 0x7c000000) != 0x14000000)
		return 0;
	return address + (uint64_t)signed_bits(branch, 26) * 4;
}

static const struct machine {
	size_t alignment;
	uint64_t (*operand)(struct cursor code, size_t at, uint64_t address);
	uint64_t (*destination)(struct cursor code, size_t at, uint64_t address);
} x86 = { 1, x86_operand, x86_destination }, arm = { 4, arm_operand, arm_destination };

static const struct machine *machine_of(const struct go *go)
{
	return go->arch->elf_machine == EM_AARCH64 ? &arm : &x86;
}

void go_code_variables(const struct go *go, const struct go_function *function,
		       struct addresses *out)
{
	const struct machine *machine = machine_of(go);
	const struct go_program *program = go_program(go->table);
	struct cursor code = code_of(go, function);

	for (size_t at = 0; at < code.left; at += machine->alignment) {
		uint64_t operand = machine->operand(code, at, function->start + at);

		if (operand && operand >= program->data && operand < program->end)
			vector_push(out, operand + go->bias);
	}
}

void go_code_calls(const struct go *go, const struct go_function *function, struct go_calls *out)
{
	const struct machine *machine = machine_of(go);
	struct cursor code = code_of(go, function);

	for (size_t at = 0; at < code.left; at += machine->alignment) {
		uint64_t destination = machine->destination(code, at, function->start + at);
		struct go_function callee;

		if (destination &&
		    (destination < function->start || destination >= function->end) &&
		    go_function_at(go->table, destination, &callee) && callee.start == destination)
			vector_push(out, (struct go_call){ function->start + at + go->bias,
							   destination + go->bias, callee.name });
	}
}
