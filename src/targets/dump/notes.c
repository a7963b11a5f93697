/* Reading the notes that `sonde dump` adds to a standard core. */
#include "targets/dump/notes.h"

#include "base/duration.h"

#include <limits.h>
#include <stdio.h>

#define KERNEL_FRAMES_BYTES_MAX 8192

static const char *take_text(struct cursor *note)
{
	return cursor_string(note) ?: "";
}

/* A field at the end of a note, which an earlier release did not write. */
static uint64_t take_later(struct cursor *note, size_t size)
{
	return note->left >= size ? cursor_uint(note, size) : 0;
}

static struct error *take_process(struct core *core, struct cursor *note)
{
	uint32_t version = cursor_u32(note);

	if (version > DUMP_VERSION)
		return error_new(
			ERROR_UNSUPPORTED,
			"it is a dump of version %u, from a later sonde; upgrade to read it",
			version);
	core->by_sonde = true;
	core->target.info.time = (double)cursor_u64(note) / NS_PER_S;
	core->target.pointer_tag_bits = cursor_u64(note);

	uint64_t handlers = take_later(note, 4);

	core->target.saved.handlers = handlers <= HANDLERS_SOME ? handlers : HANDLERS_UNKNOWN;
	target_set_command(&core->target, note->left ? take_text(note) : NULL, SIZE_MAX);
	return NULL;
}

static void take_thread(struct core_thread *thread, struct cursor *note)
{
	struct thread_snapshot saved = { .tid = thread->tid };
	uint32_t flags = cursor_u32(note);
	uint32_t state = cursor_u32(note);

	saved.state = state <= THREAD_ZOMBIE ? state : THREAD_UNKNOWN;
	saved.cpu_known = flags & DUMP_THREAD_CPU_KNOWN;
	saved.disturbed = flags & DUMP_THREAD_DISTURBED;
	saved.registers.known = cursor_u64(note);
	saved.thread_pointer = cursor_u64(note);
	saved.token.cpu_ns = cursor_u64(note);
	saved.paused_ns = cursor_u64(note);
	saved.owner_pid = (pid_t)cursor_u32(note);
	saved.owner_tid = (pid_t)cursor_u32(note);
	saved.call.active = flags & DUMP_THREAD_IN_CALL;
	saved.call.number = (int32_t)cursor_u32(note);
	for (size_t i = 0; i < CALL_ARGUMENT_COUNT; i++)
		saved.call.arguments[i] = cursor_u64(note);
	snprintf(saved.name, sizeof(saved.name), "%s", take_text(note));
	const char *kernel_frames = take_text(note);

	saved.asleep_ns = take_later(note, 8);

	uint64_t outlook = take_later(note, 4);

	saved.outlook = outlook <= OUTLOOK_IDLE ? outlook : OUTLOOK_UNKNOWN;
	if (note->failed || thread->dumped)
		return;
	if (*kernel_frames)
		saved.kernel_frames = xstrndup(kernel_frames, KERNEL_FRAMES_BYTES_MAX);
	thread->dumped = xmalloc(sizeof(*thread->dumped));
	*thread->dumped = (struct dumped_thread){ saved, flags & DUMP_THREAD_HAS_RUN };
}

static void take_mapping(struct core *core, struct cursor *note)
{
	struct mapping mapping = { .start = cursor_u64(note) };

	mapping.end = cursor_u64(note);
	mapping.offset = cursor_u64(note);
	mapping.inode = cursor_u64(note);
	mapping.protection = elf_flags_protection(cursor_u32(note));
	uint32_t flags = cursor_u32(note);
	SCOPED(memory_drop) char *path = xstrndup(take_text(note), PATH_MAX);

	mapping.deleted = flags & DUMP_MAPPING_DELETED;
	mapping.shared = flags & DUMP_MAPPING_SHARED;
	mapping.path = path;
	if (!note->failed)
		core_name_mapping(core, mapping);
}

static void take_descriptor(struct core *core, struct cursor *note)
{
	uint32_t fd = cursor_u32(note);
	uint32_t kind = cursor_u32(note);
	uint64_t inode = cursor_u64(note);
	const char *name = take_text(note);

	if (note->failed || map_count(&core->descriptors) >= CORE_THREADS_MAX)
		return;
	struct descriptor *saved = map_obtain_u64(&core->descriptors, fd, sizeof(*saved), NULL);

	free(saved->name);
	*saved = (struct descriptor){ .kind = MIN(kind, DESCRIPTOR_OTHER),
				      .inode = inode,
				      .name = xstrndup(name, PATH_MAX) };

	uint64_t role = take_later(note, 4);

	saved->role = role <= SOCKET_CLIENT ? role : SOCKET_OTHER;
	saved->queues.unread = (uint32_t)take_later(note, 4);
	saved->queues.unsent = (uint32_t)take_later(note, 4);
	saved->queues.backlog = (uint32_t)take_later(note, 4);
	saved->spoke_last = take_later(note, 4);
}

static void take_listener(struct listeners *listeners, struct cursor *note)
{
	struct listener listener = { .backlog = cursor_u32(note) };

	snprintf(listener.name, sizeof(listener.name), "%s", take_text(note));
	if (!note->failed && listeners->count < LISTENERS_MAX)
		listeners->items[listeners->count++] = listener;
}

static void take_own_id(struct core *core, struct cursor *note)
{
	uint32_t inner_id = cursor_u32(note);
	pid_t own_id = (pid_t)cursor_u32(note);

	if (!note->failed && map_count(&core->own_ids) < CORE_THREADS_MAX)
		*(pid_t *)map_obtain_u64(&core->own_ids, inner_id, sizeof(pid_t), NULL) = own_id;
}

struct error *dump_note_take(struct core *core, struct core_thread *thread, uint32_t type,
			     struct cursor note)
{
	struct error *err = NULL;

	if (type == DUMP_NOTE_PROCESS)
		err = take_process(core, &note);
	else if (type == DUMP_NOTE_THREAD && thread)
		take_thread(thread, &note);
	else if (type == DUMP_NOTE_MAPPING)
		take_mapping(core, &note);
	else if (type == DUMP_NOTE_DESCRIPTOR)
		take_descriptor(core, &note);
	else if (type == DUMP_NOTE_OWN_ID)
		take_own_id(core, &note);
	else if (type == DUMP_NOTE_LISTENER)
		take_listener(&core->target.saved.listeners, &note);
	if (note.failed)
		warnings_add(core->target.warnings, WARNING_DAMAGED_CORE,
			     "one of the dump's own notes is damaged, and is left out");
	return err;
}

void dumped_thread_apply(const struct dumped_thread *dumped, struct thread_snapshot *snapshot)
{
	struct registers registers = snapshot->registers;

	snapshot_release(snapshot);
	*snapshot = dumped->snapshot;
	registers.known &= dumped->snapshot.registers.known;
	snapshot->registers = registers;
	snapshot->source = registers.known ? SOURCE_SAVED : SOURCE_NONE;
	if (snapshot->kernel_frames)
		snapshot->kernel_frames = xstrdup(snapshot->kernel_frames);
}

void dumped_thread_free(struct dumped_thread *dumped)
{
	if (dumped)
		snapshot_release(&dumped->snapshot);
	free(dumped);
}
