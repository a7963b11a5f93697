/* From a symbol's name back to the source's. See also symbol_demangle in module.h. */
#pragma once

/*
 * name without its version (@GLIBC_2.34) or the suffixes that compilers give to a function's
 * clones and parts (.cold, .isra.0, .llvm.123). The caller frees it.
 */
char *symbol_undecorate(const char *name);

/* Likewise in a Go program, whose names have dots and numbers as written: only .abi0 is added. */
char *symbol_undecorate_go(const char *name);
