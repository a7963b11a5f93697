/* The handler of SIGBUS. No reader trusts a file's bytes, so zeros are only more bad input. */
#include "base/mapped_files.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

static atomic_bool was_cut;
static size_t page_size;
static void (*last_act)(void);

static void fill_lost_page(int number, siginfo_t *info, UNUSED void *context)
{
	int saved_errno = errno;
	char *page = (char *)info->si_addr - (uintptr_t)info->si_addr % page_size;

	if (info->si_code == BUS_ADRERR &&
	    mmap(page, page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
		 -1, 0) != MAP_FAILED) {
		was_cut = true;
	} else {
		last_act();
		signal(number, SIG_DFL);
		raise(number);
	}
	errno = saved_errno;
}

void mapped_files_guard(void (*before_dying)(void))
{
	last_act = before_dying;
	page_size = (size_t)getpagesize();
	sigaction(SIGBUS,
		  &(struct sigaction){ .sa_sigaction = fill_lost_page, .sa_flags = SA_SIGINFO },
		  NULL);
}

void mapped_files_report(struct warnings *warnings)
{
	if (atomic_exchange(&was_cut, false))
		warnings_add(warnings, WARNING_FILE_CHANGED,
			     "a file was truncated or became unreadable while sonde read it, so "
			     "frames, names or samples may be missing; run sonde again");
}
