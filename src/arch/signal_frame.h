/* The frame that the kernel builds for a signal handler, and the fault that it records. */
#pragma once

#include "arch/arch.h"

/* No machine's frame keeps anything of interest further than this from its start. */
#define SIGNAL_FRAME_SIZE 1136

struct fault {
	int signal, code; /* as in siginfo_t; signal is 0 if no fault raised the signal */
	uint64_t address;
};

/*
 * Whether bytes start with the frame of a signal that interrupted the code at pc and sp. The start
 * is where the stack pointer is when the handler returns.
 */
bool signal_frame_decode(const struct arch *arch, struct cursor bytes, uint64_t pc, uint64_t sp,
			 struct fault *out);
