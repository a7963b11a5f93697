/* The layouts of signal frames. */
#include "arch/signal_frame.h"

#include "base/memory.h"

#include <signal.h>

#define ABSENT (-1)

/* An x86 sets it in the flags that it saves for a fault, so that the instruction can be retried. */
#define RESUME_FLAG 0x10000

/* On aarch64 a record with this tag and size, after the vector registers, gives a fault's class. */
#define SYNDROME_HEADER UINT64_C(0x1045535201)
#define CLASS_INSTRUCTION_ABORT 0x20
#define CLASS_DATA_ABORT 0x24

/* info and context are offsets in the frame; the rest count words of the context. */
static const struct layout {
	const struct arch *arch;
	int info, context;
	int pc, sp, fault_address, flags, trap, syndrome;
} layouts[] = {
	{ &arch_x86_64, 304, 40, 16, 15, 22, 17, 20, ABSENT },
	{ &arch_i386, 12, 160, 14, 7, 21, 16, 12, ABSENT },
	{ &arch_i386, ABSENT, 4, 14, 7, 21, 16, 12, ABSENT },
	{ &arch_aarch64, 0, 304, 33, 32, 0, ABSENT, ABSENT, 102 },
};

static const struct trap {
	uint64_t number;
	int signal, code;
	bool has_address;
} x86_traps[] = {
	{ 0, SIGFPE, FPE_INTDIV, false },   { 6, SIGILL, ILL_ILLOPN, false },
	{ 12, SIGBUS, SI_KERNEL, false },   { 13, SIGSEGV, SI_KERNEL, false },
	{ 14, SIGSEGV, SEGV_MAPERR, true },
};

static uint64_t context_word(const struct layout *layout, struct cursor bytes, int index)
{
	size_t size = layout->arch->word_size;

	bytes = cursor_at(bytes, layout->context + index * size);
	return cursor_uint(&bytes, size);
}

/* The kernel fills it in only for a handler that asked, so it must agree with the context. */
static bool read_info(const struct layout *layout, struct cursor bytes, struct fault *out)
{
	struct cursor info = cursor_at(bytes, (uint64_t)layout->info);
	struct fault fault = { .signal = (int)cursor_u32(&info) };

	cursor_u32(&info);
	fault.code = (int)cursor_uint(&info, layout->arch->word_size);
	fault.address = cursor_uint(&info, layout->arch->word_size);
	bool is_access = fault.signal == SIGSEGV || fault.signal == SIGBUS;

	if (info.failed || fault.code <= 0 || fault.code > 16 ||
	    (!is_access && fault.signal != SIGILL && fault.signal != SIGFPE) ||
	    fault.address !=
		    context_word(layout, bytes, is_access ? layout->fault_address : layout->pc))
		return false;
	*out = fault;
	return true;
}

/* An address of 0 is also what a thread has that never faulted. */
static bool records_bad_access(const struct layout *layout, struct cursor bytes)
{
	uint64_t class = context_word(layout, bytes, layout->syndrome + 1) >> 26 & 0x3f;

	return context_word(layout, bytes, layout->syndrome) == SYNDROME_HEADER &&
	       (class == CLASS_INSTRUCTION_ABORT || class == CLASS_DATA_ABORT);
}

static struct fault read_fault(const struct layout *layout, struct cursor bytes)
{
	uint64_t address = context_word(layout, bytes, layout->fault_address);
	struct fault fault = { 0 };

	if (layout->flags != ABSENT && !(context_word(layout, bytes, layout->flags) & RESUME_FLAG))
		return fault;
	if (read_info(layout, bytes, &fault))
		return fault;
	if (layout->syndrome != ABSENT && (address || records_bad_access(layout, bytes)))
		return (struct fault){ SIGSEGV, SEGV_MAPERR, address };
	if (layout->trap == ABSENT)
		return fault;
	for (const struct trap *trap = x86_traps; trap < x86_traps + ARRAY_SIZE(x86_traps); trap++)
		if (trap->number == context_word(layout, bytes, layout->trap))
			return (struct fault){ trap->signal, trap->code,
					       trap->has_address ? address : 0 };
	return fault;
}

bool signal_frame_decode(const struct arch *arch, struct cursor bytes, uint64_t pc, uint64_t sp,
			 struct fault *out)
{
	for (const struct layout *layout = layouts; layout < layouts + ARRAY_SIZE(layouts);
	     layout++) {
		if (layout->arch == arch && sp && context_word(layout, bytes, layout->sp) == sp &&
		    context_word(layout, bytes, layout->pc) == pc) {
			*out = read_fault(layout, bytes);
			return true;
		}
	}
	return false;
}
