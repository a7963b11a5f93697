WARNINGS = -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla \
	-Werror=implicit-function-declaration
AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/src -I$(builddir)/src $(DEPENDENCY_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread $(WARNINGS)
AM_LDFLAGS = -Wl,--as-needed
ARFLAGS = cr

BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = .ci/package .ci/run .clang-format .clang-tidy .shellcheckrc quickstart
nodist_libsonde_a_SOURCES =

# The lists of files, written by `make format`.
include files.am

# Everything below cli/, which the unit tests and the fuzzers link too.
noinst_LIBRARIES = libsonde.a
libsonde_a_SOURCES = $(library_sources)

bin_PROGRAMS = sonde
sonde_SOURCES = $(cli_sources)
sonde_LDADD = libsonde.a $(DEPENDENCY_LIBS) -lm

# The manual keeps its layout, so that the links between its pages hold.
nobase_doc_DATA = $(filter README.md doc/%.md doc/%.png doc/%.service,$(EXTRA_DIST))

man1_MANS = sonde.1
CLEANFILES += sonde.1
sonde.1: doc/sonde.1.scd config.h
	$(AM_V_GEN)sed -e 's|@version@|$(VERSION)|' $(srcdir)/doc/sonde.1.scd | $(SCDOC) >$@.tmp && mv $@.tmp $@

# The completion's tables come from a program that has to run here.
if NATIVE_BUILD
noinst_PROGRAMS = completion-table
completion_table_SOURCES = build-aux/completion-table.c
completion_table_DEPENDENCIES = $(filter-out %/main.$(OBJEXT),$(sonde_OBJECTS)) libsonde.a
completion_table_LDADD = $(completion_table_DEPENDENCIES) $(DEPENDENCY_LIBS) -lm

completiondir = $(datadir)/bash-completion/completions
completion_DATA = sonde.bash
CLEANFILES += sonde.bash
sonde.bash: build-aux/completion.bash completion-table$(EXEEXT)
	$(AM_V_GEN){ cat $(srcdir)/build-aux/completion.bash && ./completion-table$(EXEEXT); } >$@.tmp && mv $@.tmp $@
endif

include src/output/generated.am
include tests/fuzz/fuzz.am

LDADD = $(sonde_LDADD) $(CMOCKA_LIBS)

# `make check ONLY='stacks why'` runs just the test files with those names.
check-local: all-am $(check_PROGRAMS)
	$(srcdir)/tests/run $(abs_builddir) $(ONLY)

# The same, but on a second build in sanitized/, with ASan and UBSan. gcc's shared libraries for
# those two keep separate logs, of which only one can be sent to a file.
sanitized_cflags = -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all
sanitized_ldflags = -static-libasan -static-libubsan

sanitized/Makefile: config.status
	$(AM_V_GEN)$(MKDIR_P) sanitized && cd sanitized && $(abs_srcdir)/configure --quiet \
		CC='$(CC)' CFLAGS='$(sanitized_cflags)' LDFLAGS='$(sanitized_ldflags)'

check-sanitized: all sanitized/Makefile
	$(MAKE) -C sanitized all >/dev/null
	$(MAKE) -C sanitized $(check_PROGRAMS) >/dev/null
	SANITIZED_BUILD=$(abs_builddir)/sanitized $(srcdir)/tests/run $(abs_builddir) $(ONLY)

# The tests of tests/versions, on the releases of each runtime that `make check` leaves out.
check-versions: all-am
	$(srcdir)/tests/versions/run $(abs_builddir) $(ONLY)

check-hosts: all-am
	$(srcdir)/tests/hosts/run $(abs_builddir) $(ONLY)

check-soak: all-am
	SUITE=soak JOBS=1 $(srcdir)/tests/run $(abs_builddir) $(ONLY)

installcheck-local:
	SONDE_PREFIX='$(DESTDIR)$(prefix)' SONDE_BUILD='$(abs_builddir)' bats $(srcdir)/tests/installed.bats

bench: sonde$(EXEEXT)
	$(srcdir)/bench/run $(abs_builddir) $(ONLY)

lint: $(BUILT_SOURCES)
	CC='$(CC)' FLAGS='$(DEFS) -I. $(AM_CPPFLAGS) $(AM_CFLAGS)' \
		$(srcdir)/build-aux/lint $(srcdir) $(ONLY)

format:
	cd $(srcdir) && build-aux/list-files >files.am
	find $(addprefix $(srcdir)/,src tests bench build-aux) \( -name '*.[ch]' -o -name '*.cc' \) \
		! -name '*.pb-c.[ch]' -exec clang-format -i {} +

clean-local:
	rm -rf sanitized test-programs test-logs host-logs host-builds bench-work

.PHONY: bench check-hosts check-sanitized check-soak check-versions lint format
