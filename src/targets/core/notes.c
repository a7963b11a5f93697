/* A core's notes: its threads, signal, auxiliary vector and mapped files. */
#include "arch/saved_state.h"
#include "targets/core/core.h"
#include "targets/dump/notes.h"

#include <inttypes.h>
#include <limits.h>
#include <signal.h>

#define PRSTATUS_SIGNAL_OFFSET 12

struct note {
	char owner[8];
	uint32_t type, size;
	uint64_t offset; /* of its contents */
};

struct note_reader {
	struct core *core;
	struct core_thread *thread; /* the one that per-thread notes belong to, or NULL */
	size_t count;
	uint64_t bytes_read;
	VECTOR(uint8_t) contents;
};

static struct error *refuse_excess(const char *what, int limit)
{
	return error_new(
		ERROR_LIMIT,
		"the core is over the limit of %d %s; it is probably damaged, so copy it again",
		limit, what);
}

static struct error *take_thread(struct note_reader *reader, struct cursor note)
{
	struct core *core = reader->core;
	const struct arch *arch = core->target.info.arch;
	struct cursor id = cursor_at(note, arch->notes.prstatus_pid);
	struct cursor signal = cursor_at(note, PRSTATUS_SIGNAL_OFFSET);
	struct core_thread thread = { .tid = (pid_t)cursor_u32(&id) };

	reader->thread = NULL;
	if (thread.tid < 0 || map_find_u64(&core->thread_indexes, (uint64_t)thread.tid) ||
	    !arch_decode_registers(arch, cursor_at(note, arch->notes.prstatus_registers),
				   &thread.saved)) {
		warnings_add(core->target.warnings, WARNING_DAMAGED_CORE,
			     "a thread's note in the core is damaged, so that thread is left out");
		return NULL;
	}
	if (core->threads.count == CORE_THREADS_MAX)
		return refuse_excess("threads", CORE_THREADS_MAX);
	if (!core->threads.count)
		core->target.info.signal =
			(struct fatal_signal){ .number = cursor_u16(&signal), .tid = thread.tid };
	*(size_t *)map_obtain_u64(&core->thread_indexes, (uint64_t)thread.tid, sizeof(size_t),
				  NULL) = core->threads.count;
	vector_push(&core->threads, thread);
	reader->thread = vector_last(&core->threads);
	return NULL;
}

static void take_process(struct core *core, struct cursor note)
{
	struct target_info *info = &core->target.info;
	struct cursor id = cursor_at(note, info->arch->notes.prpsinfo_pid);
	struct cursor texts = cursor_at(note, info->arch->notes.prpsinfo_name);
	const char *name = cursor_take(&texts, PRPSINFO_NAME_SIZE);
	const char *command = cursor_take(&texts, PRPSINFO_COMMAND_SIZE);

	if (!command || core->command)
		return;
	info->pid = (pid_t)cursor_u32(&id);
	memcpy(info->name, name, PRPSINFO_NAME_SIZE);
	/* A dump has the path of its program here. */
	if (!core->by_sonde)
		target_set_command(&core->target, command, PRPSINFO_COMMAND_SIZE);
	core->command = xstrndup(command, PRPSINFO_COMMAND_SIZE);
	*strchrnul(core->command, ' ') = '\0';
}

static void take_signal(struct core *core, struct cursor note)
{
	struct fatal_signal *signal = &core->target.info.signal;
	unsigned word_size = core->target.info.arch->word_size;
	/* Three ints, then a union that is aligned as a word. */
	struct cursor details = cursor_at(note, roundup(3 * sizeof(int32_t), word_size));
	uint64_t detail = cursor_uint(&details, word_size);
	int number = (int)cursor_u32(&note);

	/* gdb writes one for each thread. */
	if (details.failed || core->threads.count != 1 || number != signal->number)
		return;
	cursor_u32(&note); /* si_errno */
	signal->has_info = true;
	signal->code = (int)cursor_u32(&note);
	if (signal->code > 0)
		signal->address = detail;
	else if (signal->code == SI_USER || signal->code == SI_TKILL || signal->code == SI_QUEUE)
		signal->sender = (pid_t)(uint32_t)detail;
}

static struct error *take_files(struct core *core, struct cursor note)
{
	unsigned word_size = core->target.info.arch->word_size;
	uint64_t count = cursor_uint(&note, word_size);
	uint64_t page_size = cursor_uint(&note, word_size);
	struct cursor ranges = cursor_slice(&note, MIN(count, UINT32_MAX) * 3 * word_size);

	if (!ranges.failed && count > CORE_SEGMENTS_MAX)
		return refuse_excess("mappings", CORE_SEGMENTS_MAX);
	for (const char *path; ranges.left && (path = cursor_string(&note));) {
		SCOPED(memory_drop) char *name = xstrndup(path, PATH_MAX);
		struct mapping mapping = { .path = name, .deleted = path_cut_deleted(name) };

		mapping.start = cursor_uint(&ranges, word_size);
		mapping.end = cursor_uint(&ranges, word_size);
		mapping.offset = cursor_uint(&ranges, word_size) * page_size;
		core_name_mapping(core, mapping);
	}
	if (note.failed)
		warnings_add(
			core->target.warnings, WARNING_DAMAGED_CORE,
			"the core's list of mapped files is damaged, so modules may be missing");
	return NULL;
}

static struct error *take_standard_note(struct note_reader *reader, uint32_t type,
					struct cursor note)
{
	struct core *core = reader->core;

	switch (type) {
	case NT_PRSTATUS:
		return take_thread(reader, note);
	case NT_FILE:
		return core->by_sonde ? NULL : take_files(core, note);
	case NT_PRPSINFO:
		take_process(core, note);
		break;
	case NT_SIGINFO:
		take_signal(core, note);
		break;
	case NT_AUXV:
		target_set_auxv(&core->target, note.at, note.left);
		break;
	case NT_ARM_PAC_MASK:
		cursor_u64(&note); /* the mask for data */
		core->target.pointer_tag_bits = cursor_u64(&note);
		break;
	default:
		if (reader->thread)
			arch_decode_thread_note(core->target.info.arch, type, note,
						&reader->thread->saved);
	}
	return NULL;
}

/* Most of the notes' bytes are wide vector registers, which are never read. */
static bool is_standard_and_wanted(const struct note *note)
{
	uint32_t type = note->type;

	if (strcmp(note->owner, "CORE") == 0)
		return type == NT_PRSTATUS || type == NT_PRPSINFO || type == NT_SIGINFO ||
		       type == NT_AUXV || type == NT_FPREGSET || type == NT_FILE;
	return strcmp(note->owner, "LINUX") == 0 &&
	       (type == NT_386_TLS || type == NT_ARM_TLS || type == NT_ARM_SYSTEM_CALL ||
		type == NT_ARM_PAC_MASK);
}

static struct error *take_note(struct note_reader *reader, const struct note *note)
{
	struct core *core = reader->core;
	bool own = strcmp(note->owner, DUMP_NOTE_OWNER) == 0;

	core->by_debugger |= strcmp(note->owner, "GDB") == 0;
	if (!own && !is_standard_and_wanted(note))
		return NULL;
	if (note->size > CORE_NOTE_BYTES_MAX)
		return refuse_excess("bytes in a note", CORE_NOTE_BYTES_MAX);
	reader->bytes_read += note->size;
	if (reader->bytes_read > CORE_ALL_NOTE_BYTES_MAX)
		return refuse_excess("bytes in all notes", CORE_ALL_NOTE_BYTES_MAX);
	vector_reserve(&reader->contents, note->size);
	if (core_file_read(core->file, note->offset, reader->contents.items, note->size) <
	    note->size)
		return NULL;
	struct cursor contents = cursor_over(reader->contents.items, note->size);

	return own ? dump_note_take(core, reader->thread, note->type, contents)
		   : take_standard_note(reader, note->type, contents);
}

/* False at the end of the file, and at the zeros that may pad the notes. */
static bool read_note_header(struct core_file *file, uint64_t offset, struct note *note)
{
	uint8_t bytes[sizeof(Elf64_Nhdr) + sizeof(note->owner)];
	struct cursor header =
		cursor_over(bytes, core_file_read(file, offset, bytes, sizeof(bytes)));
	uint64_t owner_size = cursor_u32(&header);

	*note = (struct note){ .offset = offset + sizeof(Elf64_Nhdr) + roundup(owner_size, 4) };
	note->size = cursor_u32(&header);
	note->type = cursor_u32(&header);
	if (owner_size < sizeof(note->owner) && owner_size <= header.left)
		memcpy(note->owner, header.at, owner_size);
	return !header.failed && (owner_size || note->size);
}

static struct error *read_note_area(struct note_reader *reader, const struct core_extent *area)
{
	uint64_t offset = area->offset, end = area->offset + area->size;
	struct error *err = NULL;
	struct note note;

	while (!err && offset < end && read_note_header(reader->core->file, offset, &note)) {
		if (++reader->count > CORE_NOTES_MAX)
			return refuse_excess("notes", CORE_NOTES_MAX);
		if (note.offset + note.size > end) {
			warnings_add(reader->core->target.warnings, WARNING_DAMAGED_CORE,
				     "the core's notes are damaged, so threads may be missing");
			break;
		}
		err = take_note(reader, &note);
		offset = note.offset + roundup((uint64_t)note.size, 4);
	}
	return err;
}

/* A debugger records whichever signal stopped the process, its own included. */
static bool is_fatal(const struct core *core, int signal)
{
	static const int dumping[] = { SIGQUIT, SIGILL,  SIGABRT, SIGBUS, SIGFPE,
				       SIGSEGV, SIGXCPU, SIGXFSZ, SIGSYS };

	for (size_t i = 0; i < ARRAY_SIZE(dumping); i++)
		if (dumping[i] == signal)
			return true;
	return signal == SIGTRAP && !core->by_debugger;
}

static struct error *refuse_threadless(const struct core *core)
{
	if (core_file_size(core->file) >= core->expected_size)
		return error_new(ERROR_CORRUPT, "the core holds no threads; it is damaged, "
						"or not of a Linux process, so make another");
	return error_new(ERROR_CORRUPT,
			 "the core is truncated: %" PRIu64 " of %" PRIu64 " bytes are present, and "
			 "the threads' registers were in the rest; copy it again, or make another",
			 core_file_size(core->file), core->expected_size);
}

struct error *core_read_notes(struct core *core)
{
	struct target_info *info = &core->target.info;
	struct note_reader reader = { .core = core };
	struct error *err = NULL;

	for (size_t i = 0; !err && i < core->note_areas.count; i++)
		err = read_note_area(&reader, &core->note_areas.items[i]);
	vector_free(&reader.contents);
	if (err || !core->threads.count)
		return err ?: refuse_threadless(core);
	if (!is_fatal(core, info->signal.number))
		info->signal = (struct fatal_signal){ 0 };
	if (!core->target.pointer_tag_bits && core->segments.count)
		core->target.pointer_tag_bits =
			arch_default_tag_bits(info->arch, vector_last(&core->segments)->start);
	return NULL;
}
