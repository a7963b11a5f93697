/* Choosing a machine, and decoding by its tables. */
#include "arch/arch.h"

#include "base/memory.h"

#include <seccomp.h>
#include <stdatomic.h>

/* Every machine's calls have numbers below this. */
#define CALL_NUMBER_LIMIT 1024

static const struct arch *const machines[] = { &arch_x86_64, &arch_i386, &arch_aarch64 };

const struct arch *arch_for_elf(uint16_t elf_machine, unsigned word_size)
{
	for (size_t i = 0; i < ARRAY_SIZE(machines); i++)
		if (machines[i]->elf_machine == elf_machine && machines[i]->word_size == word_size)
			return machines[i];
	return NULL;
}

const struct arch *arch_named(const char *name)
{
	for (size_t i = 0; name && i < ARRAY_SIZE(machines); i++)
		if (strcmp(machines[i]->name, name) == 0)
			return machines[i];
	return NULL;
}

const struct arch *arch_host(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(machines); i++)
		if (machines[i]->audit_arch == seccomp_arch_native())
			return machines[i];
	return NULL;
}

static uint64_t slot_value(const struct arch *arch, struct cursor bytes, int slot)
{
	if (slot == NO_SLOT)
		return 0;
	bytes = cursor_at(bytes, (uint64_t)slot * arch->word_size);
	return cursor_uint(&bytes, arch->word_size);
}

bool arch_decode_registers(const struct arch *arch, struct cursor bytes,
			   struct kernel_registers *out)
{
	*out = (struct kernel_registers){ 0 };
	if (bytes.left < (size_t)arch->kernel_slot_count * arch->word_size)
		return false;
	for (unsigned i = 0; i < arch->register_count; i++)
		registers_set(&out->registers, i,
			      slot_value(arch, bytes, arch->registers[i].kernel_slot));
	out->thread_pointer = slot_value(arch, bytes, arch->thread_pointer_slot);
	out->call_result =
		sign_extend(slot_value(arch, bytes, arch->call_result_slot), arch->word_size);
	out->call.number = (int32_t)slot_value(arch, bytes, arch->call_number_slot);
	out->call.active = arch->call_number_slot != NO_SLOT && out->call.number >= 0;
	for (unsigned i = 0; i < CALL_ARGUMENT_COUNT; i++)
		out->call.arguments[i] = out->registers.values[arch->call_arguments[i]];
	return true;
}

uint64_t arch_perf_register_mask(const struct arch *arch)
{
	uint64_t mask = 0;

	for (unsigned i = 0; i < arch->register_count; i++)
		mask |= REGISTER_BIT(arch->registers[i].perf_bit);
	return mask;
}

void arch_decode_perf_registers(const struct arch *arch, uint64_t mask, struct cursor *values,
				struct registers *out)
{
	uint64_t by_bit[64];

	for (uint64_t left = mask; left; left &= left - 1)
		by_bit[__builtin_ctzll(left)] = cursor_u64(values);
	out->known = 0;
	for (unsigned i = 0; !values->failed && i < arch->register_count; i++) {
		unsigned bit = arch->registers[i].perf_bit;

		if (mask & REGISTER_BIT(bit))
			registers_set(out, i, arch_address(arch, by_bit[bit]));
	}
}

const char *arch_call_name(const struct arch *arch, int32_t number)
{
	/* libseccomp searches and allocates for each name, so remember its constant answers. */
	static char *_Atomic names[ARRAY_SIZE(machines)][CALL_NUMBER_LIMIT];
	size_t machine = 0;

	if (number < 0 || number >= CALL_NUMBER_LIMIT)
		return NULL;
	while (machine + 1 < ARRAY_SIZE(machines) && machines[machine] != arch)
		machine++;

	char *known = names[machine][number];

	if (!known) {
		char *name = seccomp_syscall_resolve_num_arch(arch->audit_arch, number);

		if (atomic_compare_exchange_strong(&names[machine][number], &known, name))
			return name;
		free(name);
	}
	return known;
}
