/* What differs between machines in the thread state that a core saves. */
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

/* The bits of a return address that may hold a signature, where a core doesn't state them. */
uint64_t arch_default_tag_bits(const struct arch *arch, uint64_t highest_address);

/* The inverse of arch_decode_registers, into kernel_slot_count zeroed words. */
void arch_encode_registers(const struct arch *arch, const struct kernel_registers *thread,
			   uint8_t *slots);
