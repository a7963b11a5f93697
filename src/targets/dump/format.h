/*
 * The notes that `sonde dump` adds to a standard core; doc/reference/cores.md gives their layout. A
 * later release may add types, and fields at the end of a note, without raising the version.
 */
#pragma once

#define DUMP_NOTE_OWNER "SONDE"
#define DUMP_VERSION 1

/* gdb goes by a note's type whatever its owner, so these stay clear of the standard ones. */
enum dump_note_type {
	DUMP_NOTE_PROCESS = 0x534e4401,
	DUMP_NOTE_THREAD,
	DUMP_NOTE_MAPPING,
	DUMP_NOTE_DESCRIPTOR,
	DUMP_NOTE_OWN_ID,
	DUMP_NOTE_LISTENER,
};

/* The type of a segment that holds the whole file of the image whose header lay at its address. */
#define DUMP_SEGMENT_FILE 0x60534e44
#define DUMP_FILE_BYTES_MAX (UINT64_C(1) << 30) /* of all together */

enum {
	DUMP_THREAD_IN_CALL = 1 << 0,
	DUMP_THREAD_CPU_KNOWN = 1 << 1,
	DUMP_THREAD_DISTURBED = 1 << 2,
	DUMP_THREAD_HAS_RUN = 1 << 3,
};

enum { DUMP_MAPPING_DELETED = 1 << 0, DUMP_MAPPING_SHARED = 1 << 1 };

/* The texts of the standard NT_PRPSINFO. */
#define PRPSINFO_NAME_SIZE 16
#define PRPSINFO_COMMAND_SIZE 80
