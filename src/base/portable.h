/* What other distributions' headers lack, or keep elsewhere. RHEL 8's are the oldest that serve. */
#pragma once

#include <elf.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1
#if __has_include(<libiberty/libiberty.h>)
#include <libiberty/demangle.h>
#include <libiberty/libiberty.h>
#else
#include <demangle.h>
#include <libiberty.h>
#endif

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif
#ifndef EM_LOONGARCH
#define EM_LOONGARCH 258
#endif
#ifndef NT_ARM_PAC_MASK
#define NT_ARM_PAC_MASK 0x406
#endif

/* The kernel's header has it in an enum, where it can't be tested for. */
#include <linux/perf_event.h>
#define PERF_FORMAT_LOST (1U << 4)

#if !__GLIBC_PREREQ(2, 32)
static inline const char *sigabbrev_np(int signal)
{
	const char *name = strsigno(signal);

	return name && name[1] == 'I' ? name + sizeof("SIG") - 1 : NULL;
}

#define sigdescr_np strsignal
#endif
