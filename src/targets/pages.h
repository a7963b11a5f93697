/* Pages of a target's memory, and their protections as ELF spells them. */
#pragma once

#include <elf.h>
#include <stdint.h>
#include <sys/mman.h>

/* The smallest page of any machine that sonde reads. */
#define PAGE_BYTES UINT64_C(4096)
#define PAGE_DOWN(address) ((address) & ~(PAGE_BYTES - 1))
#define PAGE_UP(address) PAGE_DOWN((address) + PAGE_BYTES - 1)

static inline int elf_flags_protection(uint32_t flags)
{
	return (flags & PF_R ? PROT_READ : 0) | (flags & PF_W ? PROT_WRITE : 0) |
	       (flags & PF_X ? PROT_EXEC : 0);
}

static inline uint32_t elf_protection_flags(int protection)
{
	return (protection & PROT_READ ? PF_R : 0) | (protection & PROT_WRITE ? PF_W : 0) |
	       (protection & PROT_EXEC ? PF_X : 0);
}
