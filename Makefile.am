WARNINGS = -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla
AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/src -I$(builddir)/src $(DEPENDENCY_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread $(WARNINGS)
AM_LDFLAGS = -Wl,--as-needed
ARFLAGS = cr

BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = .clang-format .clang-tidy quickstart
nodist_libsonde_a_SOURCES =

# The lists of files, written by `make format`.
include files.am

# Everything below cli/, which the unit tests and the fuzzers link too.
noinst_LIBRARIES = libsonde.a
libsonde_a_SOURCES = $(library_sources)

bin_PROGRAMS = sonde
sonde_SOURCES = $(cli_sources)
sonde_LDADD = libsonde.a $(DEPENDENCY_LIBS) -lm

include src/output/generated.am
include tests/fuzz/fuzz.am

LDADD = $(sonde_LDADD) $(CMOCKA_LIBS)

# `make check ONLY='stacks why'` runs just the test files with those names.
check-local: sonde$(EXEEXT) $(check_PROGRAMS)
	$(srcdir)/tests/run $(abs_builddir) $(ONLY)

bench: sonde$(EXEEXT)
	$(srcdir)/bench/run $(abs_builddir) $(ONLY)

lint: $(BUILT_SOURCES)
	CC='$(CC)' FLAGS='$(DEFS) -I. $(AM_CPPFLAGS) $(AM_CFLAGS)' \
		$(srcdir)/build-aux/lint $(srcdir) $(ONLY)

format:
	cd $(srcdir) && build-aux/list-files >files.am
	find $(srcdir)/src $(srcdir)/tests $(srcdir)/bench \( -name '*.[ch]' -o -name '*.cc' \) \
		! -name '*.pb-c.[ch]' -exec clang-format -i {} +

clean-local:
	rm -rf test-programs test-logs bench-work

.PHONY: bench lint format
