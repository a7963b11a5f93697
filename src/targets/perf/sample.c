/* The back end for a recorded process. */
#include "targets/perf/sample.h"

#include "base/file.h"

#include <elf.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

struct sample_target {
	struct target base;
	/* A file's mappings have its place here, from 1, for their inode. */
	VECTOR(struct recorded_file) files;
	uint64_t program_code; /* an address in the program; 0 until it is mapped */
};

static struct sample_target *sample_of(const struct target *t)
{
	return (struct sample_target *)t;
}

static void sample_close(struct target *t)
{
	vector_free(&sample_of(t)->files);
	free(t);
}

static size_t sample_read(struct target *t, uint64_t address, void *buffer, size_t size)
{
	const struct mapping *mapping = address_space_mapping_at(t->space, address);
	const struct image *image = address_space_image_at(t->space, address);

	if (!image || (mapping->protection & PROT_WRITE))
		return 0;

	struct cursor bytes = module_bytes(image->module, address - image->bias);

	size = MIN(MIN(size, bytes.left), mapping->end - address);
	if (size)
		memcpy(buffer, bytes.at, size);
	return size;
}

static const struct target_ops sample_ops = { .close = sample_close, .read = sample_read };

/* Whether the file system that held the file now has another at its path. */
static bool was_replaced(const char *path, const struct recorded_file *identity)
{
	SCOPED(fd_drop) int fd = file_open_regular(AT_FDCWD, path);
	struct stat status;
	long generation = 0;

	if (fd < 0 || fstat(fd, &status) != 0 || status.st_dev != identity->device)
		return false;
	return status.st_ino != identity->inode ||
	       (identity->generation && ioctl(fd, FS_IOC_GETVERSION, &generation) == 0 &&
		(uint32_t)generation != (uint32_t)identity->generation);
}

static void load_image(void *context, struct image *image)
{
	struct sample_target *sample = context;
	const struct recorded_file *identity = &sample->files.items[image->first.inode - 1];

	target_load_image(&sample->base, image,
			  (struct module_origin){
				  .build_id = identity->build_id,
				  .is_one_of_several = true,
				  .path_is_stale = !identity->build_id.size &&
						   was_replaced(image->first.path, identity),
			  });
}

static struct sample_target *create(pid_t pid, struct module_store *modules,
				    struct warnings *warnings)
{
	struct sample_target *sample = xcalloc(1, sizeof(*sample));

	sample->base = (struct target){
		.ops = &sample_ops,
		.info = { .kind = TARGET_SAMPLE, .pid = pid, .arch = arch_host() },
		.modules = modules,
		.warnings = warnings,
	};
	return sample;
}

struct target *sample_target_new(pid_t pid, const struct target_context *context)
{
	struct sample_target *sample = create(pid, context->modules, context->warnings);

	sample->base.space = address_space_new(load_image, sample);
	return &sample->base;
}

struct target *sample_target_fork(const struct target *parent, pid_t pid)
{
	struct sample_target *child = create(pid, parent->modules, parent->warnings);

	child->base.space = address_space_copy(parent->space, child);
	vector_each(file, &sample_of(parent)->files)
		vector_push(&child->files, *file);
	child->program_code = sample_of(parent)->program_code;
	sample_target_set_arch(&child->base, parent->info.arch);
	return &child->base;
}

void sample_target_set_arch(struct target *t, const struct arch *arch)
{
	/* The auxiliary vector is how the program is told from its libraries. */
	const uint64_t words[] = { AT_ENTRY, sample_of(t)->program_code };

	t->info.arch = arch;
	t->pointer_tag_bits = arch == &arch_aarch64 ? UINT64_MAX << 48 : 0;
	t->auxv.count = 0;
	for (size_t i = 0; i < ARRAY_SIZE(words) * arch->word_size; i++)
		vector_push(&t->auxv,
			    (uint8_t)(words[i / arch->word_size] >> i % arch->word_size * 8));
}

static uint64_t number_file(struct sample_target *sample, const struct recorded_file *identity)
{
	vector_each(file, &sample->files)
		if (file->inode == identity->inode && file->device == identity->device &&
		    file->generation == identity->generation &&
		    build_id_equal(&file->build_id, &identity->build_id))
			return (uint64_t)(file - sample->files.items) + 1;
	vector_push(&sample->files, *identity);
	return sample->files.count;
}

void sample_target_map(struct target *t, const struct mapping *mapping,
		       const struct recorded_file *identity)
{
	struct sample_target *sample = sample_of(t);
	struct mapping added = *mapping;
	bool is_code = mapping->protection & PROT_EXEC;

	/* Only code has frames, and data that is no image would only earn warnings. */
	if (!is_code)
		added.path = NULL;
	added.inode = added.path ? number_file(sample, identity) : 0;
	address_space_add(t->space, &added);
	if (!sample->program_code && added.path && added.path[0] == '/') {
		sample->program_code = added.start;
		sample_target_set_arch(t, t->info.arch);
	}
}
