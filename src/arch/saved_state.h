/* What differs between machines in the thread state that a core or a stop saves. */
#pragma once

#include "arch/arch.h"

/* How many bytes of code, on each side of pc, arch_settle_call looks at. */
#define CALL_SITE_REACH 4

/* Takes in one of the notes that follow a thread's NT_PRSTATUS. */
void arch_decode_thread_note(const struct arch *arch, uint32_t type, struct cursor note,
			     struct kernel_registers *thread);

/* Whether only the code around pc can tell if the thread is in a system call. */
bool arch_call_is_in_doubt(const struct arch *arch, const struct kernel_registers *thread);

/* Sets thread->call from the code that starts CALL_SITE_REACH bytes before pc. */
void arch_settle_call(const struct arch *arch, const uint8_t code[2 * CALL_SITE_REACH],
		      bool took_signal, struct kernel_registers *thread);

/* As a call's result, this makes the kernel restart it unless a signal handler runs. */
#define ERESTARTNOHAND 514L

#define CALL_ARGUMENT_LOST UINT64_MAX

/* Whether the kernel forgets a thread's call before a ptrace stop, and can't restart it. */
static inline bool arch_stop_forgets_call(const struct arch *arch)
{
	return arch->call_number_slot == NO_SLOT;
}

/*
 * On such a machine, makes a stopped thread read as on the others: pc follows the call, and one
 * that will resume has ERESTARTNOHAND as its result. One that has ended has lost its first
 * argument.
 */
void arch_settle_stopped_call(const struct arch *arch, const uint8_t code[2 * CALL_SITE_REACH],
			      struct kernel_registers *thread);

/* The bits of a return address that may hold a signature, given the highest mapping. */
uint64_t arch_default_tag_bits(const struct arch *arch, uint64_t highest_address);

/* The inverse of arch_decode_registers, into kernel_slot_count zeroed words. */
void arch_encode_registers(const struct arch *arch, const struct kernel_registers *thread,
			   uint8_t *slots);
