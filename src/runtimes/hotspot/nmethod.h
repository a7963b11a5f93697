/* Compiled methods: from a pc to the methods inlined there, and their lines. */
#pragma once

#include "runtimes/hotspot/code_cache.h"

struct nmethod_site {
	const struct location *location; /* NULL if it can't be read */
	/* The compiler described this very pc, as it does every call into Java or the JVM. */
	bool exact;
};

/* What the compiler recorded for pc, or else for the next pc that it described. */
struct nmethod_site nmethod_site(struct jvm *jvm, const struct blob *blob, uint64_t pc);

/* The method that was compiled or wrapped, without a line. NULL if it can't be read. */
const struct location *nmethod_itself(struct jvm *jvm, const struct blob *blob);

/* If pc marks a deoptimised frame, gives how far above its sp the original pc is kept. */
bool nmethod_is_deoptimised(struct jvm *jvm, const struct blob *blob, uint64_t pc,
			    uint64_t *offset);
