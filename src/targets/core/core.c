/* The core back end: an ELF core, from the kernel, gcore, qemu or `sonde dump`, as a target. */
#include "targets/core/core.h"

#include "arch/saved_state.h"
#include "targets/dump/notes.h"

#include <inttypes.h>

static struct core *core_of(struct target *t)
{
	return (struct core *)t;
}

const struct core_segment *core_segment_at(const struct core *core, uint64_t address)
{
	const struct core_segment *segment = vector_floor(&core->segments, start, address);

	return segment && address < segment->end ? segment : NULL;
}

static size_t read_segment(struct core *core, uint64_t address, void *buffer, size_t size)
{
	const struct core_segment *segment = core_segment_at(core, address);
	uint64_t skip = segment ? address - segment->start : 0;

	if (!segment || skip >= segment->saved)
		return 0;
	return core_file_read(core->file, segment->offset + skip, buffer,
			      MIN(size, segment->saved - skip));
}

size_t core_read_module_file(void *module, uint64_t offset, void *buffer, size_t size)
{
	struct cursor bytes = module_file_bytes(module, offset);

	size = MIN(size, bytes.left);
	if (size)
		memcpy(buffer, bytes.at, size);
	return size;
}

/*
 * Only what the file asks to have mapped read-only. The mapping's protection doesn't tell: the
 * loader writes relocations and then takes the permission away.
 */
static bool is_constant(struct module *module, uint64_t address, uint64_t file_offset)
{
	Elf *elf = module_elf(module);
	GElf_Phdr load;

	for (int i = 0; elf && gelf_getphdr(elf, i, &load); i++)
		if (load.p_type == PT_LOAD && !(load.p_flags & PF_W) &&
		    address >= PAGE_DOWN(load.p_vaddr) &&
		    address < PAGE_UP(load.p_vaddr + load.p_filesz))
			return address - load.p_vaddr == file_offset - load.p_offset;
	return false;
}

static size_t read_module(struct core *core, uint64_t address, void *buffer, size_t size)
{
	struct address_space *space = core->target.space;
	const struct mapping *mapping = address_space_mapping_at(space, address);

	/* A file can't vouch for itself: what identifies an image must come from the core. */
	if (core->loading_image || !mapping || (mapping->protection & PROT_WRITE))
		return 0;
	const struct image *image = address_space_image_at(space, address);
	uint64_t offset = mapping->offset + (address - mapping->start);

	if (!image || !is_constant(image->module, address - image->bias, offset))
		return 0;
	/* The next page may be in the core again. */
	return core_read_module_file(image->module, offset, buffer,
				     MIN(size, PAGE_BYTES - address % PAGE_BYTES));
}

static size_t read_pieces(struct core *core, uint64_t address, uint8_t *buffer, size_t size,
			  bool from_modules)
{
	size_t done = 0;

	size = MIN(size, UINT64_MAX - address);
	while (done < size) {
		size_t got = read_segment(core, address + done, buffer + done, size - done);

		if (!got && from_modules)
			got = read_module(core, address + done, buffer + done, size - done);
		if (!got)
			break;
		done += got;
	}
	return done;
}

size_t core_read_saved(void *context, uint64_t address, void *buffer, size_t size)
{
	return read_pieces(context, address, buffer, size, false);
}

static size_t core_read(struct target *t, uint64_t address, void *buffer, size_t size)
{
	return read_pieces(core_of(t), address, buffer, size, true);
}

static size_t read_kept_file(void *context, uint64_t offset, void *buffer, size_t size)
{
	const struct kept_file *kept = context;

	return core_file_read(kept->core_file, kept->extent.offset + offset, buffer, size);
}

static void load_image(void *context, struct image *image)
{
	struct core *core = context;
	struct kept_file *kept = map_find_u64(&core->kept_files, image->first.start);
	struct module_origin origin = { 0 };

	if (kept)
		origin = (struct module_origin){ .read_kept = read_kept_file,
						 .kept_context = kept,
						 .kept_size = kept->extent.size };
	core->loading_image = true;
	target_load_image(&core->target, image, origin);
	core->loading_image = false;
}

static struct error *core_list_threads(struct target *t, struct tid_list *tids)
{
	tids->count = 0;
	vector_each(thread, &core_of(t)->threads)
		vector_push(tids, thread->tid);
	return NULL;
}

static struct core_thread *find_thread(struct core *core, pid_t tid)
{
	const size_t *index = map_find_u64(&core->thread_indexes, (uint64_t)tid);

	return index ? &core->threads.items[*index] : NULL;
}

static struct system_call find_call(struct target *t, const struct core_thread *thread)
{
	const struct arch *arch = t->info.arch;
	struct kernel_registers saved = thread->saved;
	uint8_t code[2 * CALL_SITE_REACH];

	if (!arch_call_is_in_doubt(arch, &saved))
		return saved.call;
	if (!target_read(t, saved.registers.values[arch->pc] - CALL_SITE_REACH, code, sizeof(code)))
		return (struct system_call){ 0 };
	arch_settle_call(arch, code, thread->tid == t->info.signal.tid, &saved);
	return saved.call;
}

static void core_capture(struct target *t, UNUSED const struct capture_request *request,
			 struct thread_snapshot *const *snapshots, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct thread_snapshot *snapshot = snapshots[i];
		const struct core_thread *thread = find_thread(core_of(t), snapshot->tid);

		snapshot->gone = !thread;
		if (!thread)
			continue;
		snapshot->source = SOURCE_SAVED;
		snapshot->registers = thread->saved.registers;
		snapshot->thread_pointer = thread->saved.thread_pointer;
		if (thread->dumped)
			dumped_thread_apply(thread->dumped, snapshot);
		else
			snapshot->call = find_call(t, thread);
	}
}

static bool core_has_run(struct target *t, const struct thread_snapshot *snapshot)
{
	const struct core_thread *thread = find_thread(core_of(t), snapshot->tid);

	return thread && thread->dumped && thread->dumped->has_run;
}

static bool core_descriptor(struct target *t, int fd, struct descriptor *out)
{
	const struct descriptor *saved = map_find_u64(&core_of(t)->descriptors, (uint64_t)fd);

	if (!saved)
		return false;
	*out = *saved;
	out->name = xstrdup(saved->name);
	return true;
}

static pid_t core_own_id(struct target *t, pid_t inner_id)
{
	const struct map *ids = &core_of(t)->own_ids;
	const pid_t *id = map_find_u64(ids, (uint64_t)inner_id);

	if (id)
		return *id;
	return map_count(ids) ? 0 : inner_id;
}

static void core_close(struct target *t)
{
	struct core *core = core_of(t);

	vector_each(thread, &core->threads)
		dumped_thread_free(thread->dumped);
	map_each(struct descriptor, descriptor, &core->descriptors)
		free(descriptor->name);
	map_free(&core->descriptors);
	map_free(&core->own_ids);
	map_free(&core->kept_files);
	map_free(&core->paths);
	map_free(&core->thread_indexes);
	vector_free(&core->named);
	vector_free(&core->threads);
	vector_free(&core->note_areas);
	vector_free(&core->segments);
	core_file_close(core->file);
	free(core->command);
	free(core);
}

static const struct target_ops core_ops = {
	.close = core_close,
	.list_threads = core_list_threads,
	.capture = core_capture,
	.read = core_read,
	.has_run = core_has_run,
	.descriptor = core_descriptor,
	.own_id = core_own_id,
};

static void warn_of_losses(struct core *core)
{
	uint64_t present = core_file_size(core->file);
	const char *damage = core_file_damage(core->file);

	if (present < core->expected_size)
		warnings_add(core->target.warnings, WARNING_TRUNCATED_CORE,
			     "the core is truncated: %" PRIu64 " of %" PRIu64 " bytes are present, "
			     "so stacks may end early; check `ulimit -c`, the free disk space and "
			     "the size limits in coredump.conf",
			     present, core->expected_size);
	if (damage)
		warnings_add(core->target.warnings, WARNING_DAMAGED_CORE,
			     "the core's compressed data is cut short or damaged (%s), so what "
			     "it shows may be wrong; copy it again",
			     damage);
}

static struct error *read_contents(struct core *core)
{
	struct error *err = core_read_headers(core) ?: core_read_notes(core);
	const char *damage = core_file_damage(core->file);

	if (!err || !damage || err->code == ERROR_TIMEOUT)
		return err;
	/* Whatever else was wrong may only follow from this. */
	error_free(err);
	return error_new(ERROR_CORRUPT,
			 "its compressed data is truncated or can't be unpacked (%s); "
			 "copy it again, or unpack it yourself",
			 damage);
}

struct error *core_open(const char *path, const struct target_context *context, struct target **out)
{
	struct core *core = xcalloc(1, sizeof(*core));
	SCOPED(target_drop) struct target *t = &core->target;

	*t = (struct target){ .ops = &core_ops,
			      .info.kind = TARGET_CORE,
			      .space = address_space_new(load_image, core),
			      .modules = context->modules,
			      .warnings = context->warnings };
	struct error *err = core_file_open(path, context, &core->file) ?: read_contents(core);

	if (err)
		return error_wrap(err, "%s", strcmp(path, "-") == 0 ? "standard input" : path);
	warn_of_losses(core);
	if (!core->named.count)
		core_follow_loader(core);
	core_build_address_space(core);
	*out = TAKE(t);
	return NULL;
}
