/* Writing the notes of a dump. */
#include "targets/dump/encode.h"

#include "arch/saved_state.h"
#include "base/duration.h"
#include "targets/dump/format.h"

#include <stdio.h>

struct encoder {
	struct note_bytes bytes;
	size_t header, contents; /* where those of the open note start */
	const struct arch *arch;
};

/* Adds size zeros and gives their address. */
static uint8_t *put_zeros(struct encoder *e, size_t size)
{
	vector_reserve(&e->bytes, size);
	e->bytes.count += size;
	return memset(e->bytes.items + e->bytes.count - size, 0, size);
}

static void store_uint(uint8_t *place, uint64_t value, size_t size)
{
	uint64_t little = htole64(value);

	memcpy(place, &little, size);
}

static void put_u32(struct encoder *e, uint32_t value)
{
	store_uint(put_zeros(e, sizeof(value)), value, sizeof(value));
}

static void put_u64(struct encoder *e, uint64_t value)
{
	store_uint(put_zeros(e, sizeof(value)), value, sizeof(value));
}

static void put_word(struct encoder *e, uint64_t value)
{
	store_uint(put_zeros(e, e->arch->word_size), value, e->arch->word_size);
}

static void put_text(struct encoder *e, const char *text)
{
	size_t size = strlen(text ?: "") + 1;

	memcpy(put_zeros(e, size), text ?: "", size);
}

static void align(struct encoder *e)
{
	put_zeros(e, -e->bytes.count % 4);
}

static void begin_note(struct encoder *e, const char *owner, uint32_t type)
{
	e->header = e->bytes.count;
	put_u32(e, (uint32_t)strlen(owner) + 1);
	put_u32(e, 0);
	put_u32(e, type);
	put_text(e, owner);
	align(e);
	e->contents = e->bytes.count;
}

static void end_note(struct encoder *e)
{
	store_uint(e->bytes.items + e->header + offsetof(Elf64_Nhdr, n_descsz),
		   e->bytes.count - e->contents, sizeof(Elf64_Word));
	align(e);
}

static void put_process(struct encoder *e, struct target *t)
{
	const struct arch_notes *layout = &e->arch->notes;
	const struct image *executable = target_main_image(t);

	begin_note(e, DUMP_NOTE_OWNER, DUMP_NOTE_PROCESS);
	put_u32(e, DUMP_VERSION);
	put_u64(e, (uint64_t)(t->info.time * NS_PER_S));
	put_u64(e, t->pointer_tag_bits);
	put_u32(e, t->saved.handlers);
	put_text(e, t->info.command);
	end_note(e);

	begin_note(e, "CORE", NT_PRPSINFO);
	uint8_t *info = put_zeros(e, layout->prpsinfo_size);
	char *name = (char *)info + layout->prpsinfo_name;

	store_uint(info + layout->prpsinfo_pid, (uint64_t)t->info.pid, sizeof(int32_t));
	memcpy(name, t->info.name, strnlen(t->info.name, PRPSINFO_NAME_SIZE - 1));
	snprintf(name + PRPSINFO_NAME_SIZE, PRPSINFO_COMMAND_SIZE, "%s",
		 executable ? executable->first.path : t->info.name);
	end_note(e);

	begin_note(e, "CORE", NT_AUXV);
	vector_each(byte, &t->auxv)
		*put_zeros(e, 1) = *byte;
	end_note(e);
}

static void put_standard_thread(struct encoder *e, const struct logged_thread *thread)
{
	const struct thread_snapshot *snapshot = &thread->snapshot;
	struct kernel_registers state = { .registers = snapshot->registers,
					  .call = snapshot->call,
					  .thread_pointer = snapshot->thread_pointer };

	if (thread->deduced_fp)
		registers_set(&state.registers, e->arch->fp, thread->deduced_fp);
	if (thread->deduced_link)
		registers_set(&state.registers, e->arch->return_address, thread->deduced_link);
	begin_note(e, "CORE", NT_PRSTATUS);
	uint8_t *status = put_zeros(e, e->arch->notes.prstatus_size);

	store_uint(status + e->arch->notes.prstatus_pid, (uint64_t)snapshot->tid, sizeof(int32_t));
	arch_encode_registers(e->arch, &state, status + e->arch->notes.prstatus_registers);
	end_note(e);
}

/* gdb looks for it in each thread. It holds the mask for data, and then the one for code. */
static void put_signature_mask(struct encoder *e, uint64_t mask)
{
	if (!mask)
		return;
	begin_note(e, "LINUX", NT_ARM_PAC_MASK);
	put_u64(e, mask);
	put_u64(e, mask);
	end_note(e);
}

static void put_own_thread(struct encoder *e, const struct logged_thread *thread)
{
	const struct thread_snapshot *snapshot = &thread->snapshot;

	begin_note(e, DUMP_NOTE_OWNER, DUMP_NOTE_THREAD);
	put_u32(e, (snapshot->call.active ? DUMP_THREAD_IN_CALL : 0) |
			   (snapshot->cpu_known ? DUMP_THREAD_CPU_KNOWN : 0) |
			   (snapshot->disturbed ? DUMP_THREAD_DISTURBED : 0) |
			   (thread->has_run ? DUMP_THREAD_HAS_RUN : 0));
	put_u32(e, snapshot->state);
	put_u64(e, snapshot->registers.known);
	put_u64(e, snapshot->thread_pointer);
	put_u64(e, snapshot->token.cpu_ns);
	put_u64(e, snapshot->paused_ns);
	put_u32(e, (uint32_t)snapshot->owner_pid);
	put_u32(e, (uint32_t)snapshot->owner_tid);
	put_u32(e, (uint32_t)snapshot->call.number);
	for (size_t i = 0; i < CALL_ARGUMENT_COUNT; i++)
		put_u64(e, snapshot->call.arguments[i]);
	put_text(e, snapshot->name);
	put_text(e, snapshot->kernel_frames);
	put_u64(e, snapshot->asleep_ns);
	put_u32(e, snapshot->outlook);
	end_note(e);
}

static bool is_file(const struct mapping *mapping)
{
	return mapping->path && mapping->path[0] == '/';
}

static void put_standard_files(struct encoder *e, const struct mapping *first,
			       const struct mapping *end)
{
	size_t count = 0;

	for (const struct mapping *mapping = first; mapping < end; mapping++)
		count += is_file(mapping);
	begin_note(e, "CORE", NT_FILE);
	put_word(e, count);
	put_word(e, PAGE_BYTES);
	for (const struct mapping *mapping = first; mapping < end; mapping++) {
		if (!is_file(mapping))
			continue;
		put_word(e, mapping->start);
		put_word(e, mapping->end);
		put_word(e, mapping->offset / PAGE_BYTES);
	}
	for (const struct mapping *mapping = first; mapping < end; mapping++) {
		if (!is_file(mapping))
			continue;
		SCOPED(memory_drop)
		char *path = concat(mapping->path, mapping->deleted ? DELETED_SUFFIX : "", NULL);

		put_text(e, path);
	}
	end_note(e);
}

/* A segment with no bytes would do for a mapping that isn't saved, but gdb reads one as zeros. */
static void put_mappings(struct encoder *e, const struct address_space *space)
{
	size_t count;
	const struct mapping *first = address_space_mappings(space, &count);

	if (!count)
		return;
	put_standard_files(e, first, first + count);
	for (const struct mapping *mapping = first; mapping < first + count; mapping++) {
		begin_note(e, DUMP_NOTE_OWNER, DUMP_NOTE_MAPPING);
		put_u64(e, mapping->start);
		put_u64(e, mapping->end);
		put_u64(e, mapping->offset);
		put_u64(e, mapping->inode);
		put_u32(e, elf_protection_flags(mapping->protection));
		put_u32(e, (mapping->deleted ? DUMP_MAPPING_DELETED : 0) |
				   (mapping->shared ? DUMP_MAPPING_SHARED : 0));
		put_text(e, mapping->path);
		end_note(e);
	}
}

static void put_descriptors(struct encoder *e, const struct map *descriptors)
{
	map_each(struct logged_descriptor, logged, descriptors) {
		begin_note(e, DUMP_NOTE_OWNER, DUMP_NOTE_DESCRIPTOR);
		put_u32(e, (uint32_t)logged->fd);
		put_u32(e, logged->descriptor.kind);
		put_u64(e, logged->descriptor.inode);
		put_text(e, logged->descriptor.name);
		put_u32(e, logged->descriptor.role);
		put_u32(e, logged->descriptor.queues.unread);
		put_u32(e, logged->descriptor.queues.unsent);
		put_u32(e, logged->descriptor.queues.backlog);
		put_u32(e, logged->descriptor.spoke_last);
		end_note(e);
	}
}

static void put_listeners(struct encoder *e, const struct listeners *listeners)
{
	for (size_t i = 0; i < listeners->count; i++) {
		begin_note(e, DUMP_NOTE_OWNER, DUMP_NOTE_LISTENER);
		put_u32(e, listeners->items[i].backlog);
		put_text(e, listeners->items[i].name);
		end_note(e);
	}
}

static void put_ids(struct encoder *e, const struct map *ids)
{
	bool differ = false;

	map_each(struct logged_id, id, ids)
		differ |= id->inner_id != id->own_id;
	if (!differ)
		return;
	map_each(struct logged_id, id, ids) {
		begin_note(e, DUMP_NOTE_OWNER, DUMP_NOTE_OWN_ID);
		put_u32(e, (uint32_t)id->inner_id);
		put_u32(e, (uint32_t)id->own_id);
		end_note(e);
	}
}

struct note_bytes dump_encode_notes(struct page_log *log)
{
	struct encoder e = { .arch = log->target.info.arch };

	put_process(&e, &log->target);
	map_each(struct logged_thread, thread, &log->threads) {
		put_standard_thread(&e, thread);
		put_signature_mask(&e, log->target.pointer_tag_bits);
		put_own_thread(&e, thread);
	}
	put_mappings(&e, log->target.space);
	put_descriptors(&e, &log->descriptors);
	put_ids(&e, &log->ids);
	put_listeners(&e, &log->target.saved.listeners);
	return e.bytes;
}
