/* Where the fields of the runtime's structures lie, read from the program's reflection data. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* ROW(structure, field, whether some releases lack it) */
/* clang-format off */
#define GO_FIELDS(ROW) \
	ROW(g, stack, false) ROW(g, _defer, false) ROW(g, m, false) ROW(g, sched, false) \
	ROW(g, syscallsp, false) ROW(g, syscallpc, false) ROW(g, atomicstatus, false) \
	ROW(g, goid, false) ROW(g, waitsince, false) ROW(g, trackingSeq, false) \
	ROW(g, lockedm, false) ROW(g, gopc, false) ROW(g, startpc, false) ROW(g, waiting, false) \
	ROW(g, sig, false) ROW(g, sigcode0, false) ROW(g, sigcode1, false) \
	ROW(gobuf, sp, false) ROW(gobuf, pc, false) ROW(gobuf, lr, false) \
	ROW(m, g0, false) ROW(m, gsignal, false) \
	ROW(m, procid, false) ROW(m, curg, false) ROW(m, alllink, false) \
	ROW(sudog, c, false) ROW(sudog, waitlink, false) \
	ROW(hchan, qcount, false) ROW(hchan, dataqsiz, false) ROW(hchan, elemtype, false) \
	ROW(_defer, fn, false) ROW(_defer, sp, false) ROW(_defer, link, false) \
	ROW(pollDesc, fd, true) ROW(pollDesc, rd, true) ROW(pollDesc, wd, true) \
	ROW(mspan, startAddr, true) ROW(mspan, npages, true) ROW(mspan, elemsize, true) \
	ROW(mspan, spanclass, true) ROW(mspan, state, true) ROW(mspan, specials, true)
/* clang-format on */

struct go_field {
	bool is_known;
	uint32_t offset, size;
	uint32_t whole; /* the size of the structure */
};

#define GO_FIELD_MEMBER(structure, field, optional) struct go_field structure##_##field;

struct go_layout {
	GO_FIELDS(GO_FIELD_MEMBER)
};

struct go;

/* A type's name as Go writes it, which lasts as long as the module store; or NULL. */
const char *go_type_name(struct go *go, uint64_t type);
