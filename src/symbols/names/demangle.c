/* Demangling, and dropping what compilers and linkers add to a name. */
#include "symbols/names/demangle.h"

#include "base/names.h"
#include "symbols/module.h"

#include <setjmp.h>

/* libiberty's own guard on its stack refuses 1,024 bytes, which real templates exceed. */
#define MANGLED_MAX 8192
/* Back references let a short name expand exponentially. */
#define DEMANGLED_MAX 65536

static bool is_clone_suffix(const char *suffix)
{
	static const char *const words[] = { "cold",     "part",        "isra", "constprop",
					     "lto_priv", "localalias",  "llvm", "__uniq",
					     "clone",    "specialized", NULL };

	return names_find(words, suffix) >= 0 || (*suffix && !suffix[strspn(suffix, "0123456789")]);
}

char *symbol_undecorate(const char *name)
{
	char *plain = xstrndup(name, name[0] ? 1 + strcspn(name + 1, "@") : 0);

	for (char *dot; (dot = strrchr(plain, '.')) && dot > plain && is_clone_suffix(dot + 1);)
		*dot = '\0';
	return plain;
}

char *symbol_undecorate_go(const char *name)
{
	const char *dot = strrchr(name, '.');

	return dot && strcmp(dot, ".abi0") == 0 ? xstrndup(name, (size_t)(dot - name))
						: xstrdup(name);
}

struct demangling {
	VECTOR(char) text;
	jmp_buf too_long;
};

static void append(const char *piece, size_t size, void *context)
{
	struct demangling *demangling = context;

	if (demangling->text.count + size > DEMANGLED_MAX)
		longjmp(demangling->too_long, 1);
	vector_reserve(&demangling->text, size + 1);
	memcpy(demangling->text.items + demangling->text.count, piece, size);
	demangling->text.count += size;
	demangling->text.items[demangling->text.count] = '\0';
}

static bool demangle_into(const char *name, struct demangling *demangling)
{
	if (setjmp(demangling->too_long))
		return false;
	/* Rust first: its legacy names are valid C++ ones, with a hash as the last component. */
	if (rust_demangle_callback(name, 0, append, demangling))
		return true;
	demangling->text.count = 0;
	return cplus_demangle_v3_callback(name, DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT,
					  append, demangling);
}

char *symbol_demangle(const char *name)
{
	if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R') || strlen(name) > MANGLED_MAX)
		return NULL;

	SCOPED(memory_drop) char *plain = symbol_undecorate(name);
	struct demangling demangling = { 0 };

	if (!demangle_into(plain, &demangling))
		vector_free(&demangling.text);
	return demangling.text.items;
}
