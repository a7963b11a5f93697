/* What differs between machines in the thread state that a core or a stop saves. */
#include "arch/saved_state.h"

#include <elf.h>
#include <errno.h>
#include <sys/param.h>

#define AARCH64_CALL_NUMBER_REGISTER 8
#define AARCH64_SVC "\x01\x00\x00\xd4"
#define X86_64_XMM0 17
#define FXSAVE_XMM_OFFSET 160
#define X86_SYSCALL "\x0f\x05"
#define X86_INT_80 "\xcd\x80"

static void enter_call(const struct arch *arch, int32_t number, struct kernel_registers *thread)
{
	thread->call = (struct system_call){ .active = true, .number = number };
	for (size_t i = 0; i < CALL_ARGUMENT_COUNT; i++)
		thread->call.arguments[i] = thread->registers.values[arch->call_arguments[i]];
}

/* The note lists the thread's segment descriptors. A C library fills in one, for %gs. */
static uint64_t i386_thread_pointer(struct cursor note)
{
	while (note.left) {
		cursor_u32(&note); /* the entry's number */
		uint32_t base = cursor_u32(&note);

		cursor_u64(&note); /* its limit and flags */
		if (base)
			return base;
	}
	return 0;
}

/* Their low halves, which is where a float or a double lies. */
static void decode_xmm(struct cursor values, struct registers *registers)
{
	for (unsigned number = X86_64_XMM0; number < REGISTER_MAX && values.left >= 16; number++) {
		registers_set(registers, number, cursor_u64(&values));
		cursor_u64(&values);
	}
}

void arch_decode_thread_note(const struct arch *arch, uint32_t type, struct cursor note,
			     struct kernel_registers *thread)
{
	if (arch == &arch_x86_64 && type == NT_FPREGSET) {
		decode_xmm(cursor_at(note, FXSAVE_XMM_OFFSET), &thread->registers);
	} else if (arch == &arch_i386 && type == NT_386_TLS) {
		thread->thread_pointer = i386_thread_pointer(note);
	} else if (arch == &arch_aarch64 && type == NT_ARM_TLS) {
		thread->thread_pointer = cursor_u64(&note);
	} else if (arch == &arch_aarch64 && type == NT_ARM_SYSTEM_CALL) {
		int32_t number = (int32_t)cursor_u32(&note);

		if (number >= 0 && !note.failed)
			enter_call(arch, number, thread);
	}
}

bool arch_call_is_in_doubt(const struct arch *arch, const struct kernel_registers *thread)
{
	/* The kernel forgets the call before it delivers a signal, and qemu never records it. */
	if (arch == &arch_aarch64)
		return !thread->call.active;
	/* On x86, qemu fills the call's slot with the accumulator, in a call or not. */
	return thread->call.active && (int32_t)thread->call_result == thread->call.number;
}

void arch_settle_call(const struct arch *arch, const uint8_t code[2 * CALL_SITE_REACH],
		      bool took_signal, struct kernel_registers *thread)
{
	const uint8_t *pc = code + CALL_SITE_REACH;
	const uint64_t *values = thread->registers.values;

	if (arch != &arch_aarch64) {
		thread->call.active =
			memcmp(pc - 2, X86_SYSCALL, 2) == 0 || memcmp(pc - 2, X86_INT_80, 2) == 0;
		return;
	}
	/* A call that will restart has been wound back to its svc, with its arguments restored. */
	bool wound_back = memcmp(pc, AARCH64_SVC, 4) == 0;
	bool finished = took_signal && (int64_t)values[0] != -EINTR;

	if (wound_back || (memcmp(pc - 4, AARCH64_SVC, 4) == 0 && !finished))
		enter_call(arch, (int32_t)values[AARCH64_CALL_NUMBER_REGISTER], thread);
}

void arch_settle_stopped_call(const struct arch *arch, const uint8_t code[2 * CALL_SITE_REACH],
			      struct kernel_registers *thread)
{
	arch_settle_call(arch, code, false, thread);
	if (!thread->call.active)
		return;
	if (memcmp(code + CALL_SITE_REACH, AARCH64_SVC, 4) == 0) {
		thread->registers.values[arch->pc] += 4;
		thread->call_result = -ERESTARTNOHAND;
	} else {
		thread->call.arguments[0] = CALL_ARGUMENT_LOST;
	}
}

uint64_t arch_default_tag_bits(const struct arch *arch, uint64_t highest_address)
{
	if (arch != &arch_aarch64)
		return 0;
	/* A kernel gives addresses 39, 42, 47, 48 or 52 bits, and a signature takes the rest. */
	return ~(UINT64_MAX >> MIN(__builtin_clzll(highest_address | 1), 64 - 39));
}

static void put_slot(const struct arch *arch, uint8_t *slots, int slot, uint64_t value)
{
	uint64_t bytes = htole64(value);

	if (slot != NO_SLOT)
		memcpy(slots + slot * arch->word_size, &bytes, arch->word_size);
}

void arch_encode_registers(const struct arch *arch, const struct kernel_registers *thread,
			   uint8_t *slots)
{
	for (unsigned i = 0; i < arch->register_count; i++)
		if (registers_has(&thread->registers, i))
			put_slot(arch, slots, arch->registers[i].kernel_slot,
				 thread->registers.values[i]);
	put_slot(arch, slots, arch->call_number_slot,
		 thread->call.active ? (uint64_t)thread->call.number : UINT64_MAX);
	put_slot(arch, slots, arch->thread_pointer_slot, thread->thread_pointer);
}
