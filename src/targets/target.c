/* What is the same for every kind of target. */
#include "targets/target.h"

#include "base/file.h"
#include "targets/tenancy.h"

#include <elf.h>
#include <fcntl.h>

const char *const target_kind_names[] = { "process", "core", "sample", NULL };

void target_close(struct target *t)
{
	if (!t)
		return;
	address_space_free(t->space);
	vector_free(&t->auxv);
	map_free(&t->tenancies);
	free(t->root);
	t->ops->close(t);
}

/* A server that writes a title over its arguments pads it, with spaces or with NULs. */
static char *trim_command(char *text)
{
	size_t length = strlen(text);

	while (length && text[length - 1] == ' ')
		text[--length] = '\0';
	return text;
}

char *process_read_command(pid_t pid)
{
	char path[32], text[COMMAND_BYTES_KEPT + 1];

	snprintf(path, sizeof(path), "/proc/%d/cmdline", pid);

	ssize_t size = file_read_short(AT_FDCWD, path, text, sizeof(text));

	for (ssize_t i = 0; i < size; i++)
		if (!text[i])
			text[i] = ' ';
	return size > 0 && *trim_command(text) ? xstrdup(text) : NULL;
}

void target_set_command(struct target *t, const char *text, size_t size)
{
	SCOPED(memory_drop) char *copy = xstrndup(text ?: "", MIN(size, COMMAND_BYTES_KEPT));

	t->info.command = map_intern(&module_store_locations(t->modules)->strings,
				     *trim_command(copy) ? copy : NULL);
}

struct error *target_refresh(struct target *t)
{
	struct error *err = t->ops->refresh ? t->ops->refresh(t) : NULL;

	if (!err && target_is_live(t)) {
		SCOPED(memory_drop) char *command = process_read_command(t->info.pid);

		target_set_command(t, command, SIZE_MAX);
	}
	return err;
}

struct error *target_list_threads(struct target *t, struct tid_list *tids)
{
	tids->count = 0;
	return t->ops->list_threads(t, tids);
}

void target_capture(struct target *t, const struct capture_request *request,
		    struct thread_snapshot *const *threads, size_t count)
{
	if (count > 0)
		t->ops->capture(t, request, threads, count);
}

bool target_has_run(struct target *t, const struct thread_snapshot *thread)
{
	return t->ops->has_run && t->ops->has_run(t, thread);
}

size_t target_read_some(struct target *t, uint64_t address, void *buffer, size_t size)
{
	size = MIN(size, UINT64_MAX - address);
	return size ? t->ops->read(t, address, buffer, size) : 0;
}

size_t target_read_callback(void *t, uint64_t address, void *buffer, size_t size)
{
	return target_read_some(t, address, buffer, size);
}

bool target_read(struct target *t, uint64_t address, void *buffer, size_t size)
{
	return target_read_some(t, address, buffer, size) == size;
}

bool target_read_uint(struct target *t, uint64_t address, size_t size, uint64_t *out)
{
	uint64_t value = 0;

	if (size > sizeof(value) || !target_read(t, address, &value, size))
		return false;
	*out = le64toh(value);
	return true;
}

bool target_read_word(struct target *t, uint64_t address, uint64_t *out)
{
	return target_read_uint(t, address, t->info.arch->word_size, out);
}

char *target_read_string(struct target *t, uint64_t address, size_t limit)
{
	enum { CHUNK = 256 };
	SCOPED(vector_drop) VECTOR(char) text = { 0 };

	for (;;) {
		size_t wanted = MIN(CHUNK - (address + text.count) % CHUNK, limit - text.count);

		vector_reserve(&text, wanted + 1);

		char *chunk = text.items + text.count;
		size_t got = target_read_some(t, address + text.count, chunk, wanted);

		text.count += got;
		chunk[got] = '\0';
		if (strlen(chunk) < got || text.count == limit)
			return TAKE(text.items);
		if (got < wanted)
			return NULL;
	}
}

bool target_descriptor(struct target *t, int fd, struct descriptor *out)
{
	return t->ops->descriptor && t->ops->descriptor(t, fd, out);
}

pid_t target_own_id(struct target *t, pid_t inner_id)
{
	return t->ops->own_id ? t->ops->own_id(t, inner_id) : inner_id;
}

enum handlers target_handlers(const struct target *t)
{
	return target_is_live(t) ? handlers_read(t->info.pid) : t->saved.handlers;
}

void target_listeners(const struct target *t, struct networks *networks, struct listeners *out)
{
	if (target_is_live(t))
		listeners_read(networks, t->info.pid, out);
	else
		*out = t->saved.listeners;
}

struct warning target_warn(struct target *t, enum warning_code code, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	SCOPED(memory_drop) char *message = xvasprintf(fmt, args);
	va_end(args);
	warnings_add(t->warnings, code, "%s", message);
	return (struct warning){
		warning_code_name(code),
		map_intern(&module_store_locations(t->modules)->strings, message),
	};
}

void target_set_auxv(struct target *t, const void *bytes, size_t size)
{
	size = MIN(size, AUXV_BYTES_MAX);
	vector_free(&t->auxv);
	t->auxv.items = size ? xmemdup(bytes, size, size) : NULL;
	t->auxv.count = t->auxv.capacity = size;
}

uint64_t target_auxv(const struct target *t, uint64_t type)
{
	struct cursor entries = cursor_over(t->auxv.items, t->auxv.count);

	while (!entries.failed) {
		uint64_t entry_type = cursor_uint(&entries, t->info.arch->word_size);
		uint64_t value = cursor_uint(&entries, t->info.arch->word_size);

		if (entry_type == type || entry_type == AT_NULL)
			return entry_type == type ? value : 0;
	}
	return 0;
}

const struct image *target_main_image(struct target *t)
{
	return address_space_image_at(t->space, target_auxv(t, AT_ENTRY));
}

uint64_t image_anchor(const struct image *image, const char *name)
{
	struct symbol symbol;

	if (!image || !image->module || !module_anchor(image->module, name, &symbol))
		return 0;
	return symbol.address + image->bias;
}

/* Whether memory shows that the mapped file is something other than an ELF image. */
static bool is_data_file(struct target *t, const struct mapping *first)
{
	char magic[SELFMAG];

	return first->offset == 0 && target_read(t, first->start, magic, sizeof(magic)) &&
	       memcmp(magic, ELFMAG, SELFMAG) != 0;
}

void target_load_image(struct target *t, struct image *image, struct module_origin origin)
{
	const struct mapping *first = &image->first;
	const struct mapping *entry = address_space_mapping_at(t->space, target_auxv(t, AT_ENTRY));
	struct loaded_headers headers;
	bool has_headers = first->offset == 0 && tenancy_read_headers(t, image, &headers);

	if (!has_headers && is_data_file(t, first))
		return;
	origin.path = origin.path ?: first->path;
	origin.is_main |= entry && entry->image == image;
	origin.path_is_stale |= first->deleted;
	if (has_headers) {
		origin.build_id = headers.build_id.size ? headers.build_id : origin.build_id;
		origin.read = target_read_callback;
		origin.context = t;
		origin.start = first->start;
	}

	const struct image *whole = first->offset ? address_space_whole_of(t->space, first) : NULL;

	image->module = whole ? whole->module : module_obtain(t->modules, &origin);
	tenancy_check(t, image);
	image->bias = has_headers ? headers.bias : first->start - first->offset;
	if (image->is_placed)
		return;

	/* The lowest mapping may be a mere copy of the file. The code is where it was loaded. */
	const struct mapping *telling = image->has_code ? &image->code : first;

	if (!has_headers || (image->has_code && !telling->protection_is_guess))
		module_bias(image->module, telling->start, telling->offset,
			    telling->protection & PROT_EXEC, &image->bias);
}
