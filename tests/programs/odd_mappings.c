/*
 * A program and (with -DLIBRARY) its library, whose mappings mislead. Each argument adds one way:
 *
 *	copy    maps ./libodd.so again as data, ending where the library starts
 *	move    moves the code of both to anonymous memory in place, as huge-page helpers do
 *	spin    computes where it would sleep
 *
 * Tests find each call's line by the label in its comment.
 */
#define _GNU_SOURCE
#include "frames.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE 4096UL

#ifdef LIBRARY
/* Too large for any gap, so the library goes below all other mappings, with room beneath. */
char ballast[1 << 20];

void serve(int spin)
{
	puts("ready");
	fflush(stdout);
	for (;;)
		for (volatile int i = 0; spin || pause(); i++) /* @serve */
			;
}
#else
static void map_copy_below(void *function)
{
	int fd = open("./libodd.so", O_RDONLY);
	size_t size = (lseek(fd, 0, SEEK_END) + PAGE - 1) & -PAGE;
	Dl_info library;

	dladdr(function, &library);
	/* With less room there, a part of the file does as well. */
	while (mmap((char *)library.dli_fbase - size, size, PROT_READ,
		    MAP_PRIVATE | MAP_FIXED_NOREPLACE, fd, 0) == MAP_FAILED)
		if (!(size -= PAGE))
			abort();
}

static int move_code(struct dl_phdr_info *image, size_t info_size, void *unused)
{
	if (image->dlpi_name[0] && !strstr(image->dlpi_name, "libodd"))
		return 0;
	for (const ElfW(Phdr) *load = image->dlpi_phdr; load < image->dlpi_phdr + image->dlpi_phnum;
	     load++) {
		if (load->p_type != PT_LOAD || !(load->p_flags & PF_X))
			continue;

		char *from = (char *)((image->dlpi_addr + load->p_vaddr) & -PAGE);
		size_t size = (load->p_vaddr % PAGE + load->p_memsz + PAGE - 1) & -PAGE;
		char *copy = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		memcpy(copy, from, size);
		mprotect(copy, size, PROT_READ | PROT_EXEC);
		if (mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, from) != from)
			abort();
	}
	return 0;
}

int main(int argc, char **argv)
{
	void (*serve)(int) = dlsym(dlopen("./libodd.so", RTLD_NOW), "serve");
	int spin = 0;

	for (int i = 1; i < argc; i++) {
		if (strcmp(argv[i], "copy") == 0)
			map_copy_below(serve);
		else if (strcmp(argv[i], "move") == 0)
			dl_iterate_phdr(move_code, NULL);
		else
			spin = 1;
	}
	serve(spin); /* @main */
	NO_TAIL_CALL();
}
#endif
