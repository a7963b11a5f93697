/* Keeping one copy of each stack, as a tree, and naming each distinct frame once. */
#include "profile/model.h"

#include <fnmatch.h>
#include <inttypes.h>

struct site_key {
	struct module *module;
	uint64_t address;
	const struct location *given;
	uint16_t is_kernel, guessed;
	uint16_t named_by_runtime, stands_in;
};

struct stack_key {
	const struct profile_stack *caller;
	const struct profile_site *site;
	uint64_t is_cut;
};

struct stack_entry {
	struct profile_stack stack;
	struct stack_entry *last_callee; /* the next sample is likely to have it too */
};

struct site_entry {
	struct profile_site site;
	struct site_key key;
	bool is_caller;
};

static char *label_nameless(const struct profile *profile, const struct profile_site *site,
			    bool is_caller)
{
	if (!site->module)
		return xstrdup(site->is_kernel ? "[kernel]" : "[unknown]");
	const char *file = module_file_name(site->module);

	if (profile->options.symbols == SYMBOLS_NONE)
		return xasprintf("%s+%#" PRIx64, file, site->address + is_caller);
	return *file == '[' ? xstrdup(file) : xasprintf("[%s]", file);
}

/* The chain with a function in each link. */
static const struct location *fill_names(struct location_pool *pool, const struct location *chain,
					 const char *label)
{
	SCOPED(vector_drop) VECTOR(struct location) links = { 0 };
	const struct location *filled = NULL;

	for (; chain; chain = chain->caller)
		vector_push(&links, *chain);
	if (links.count == 0)
		vector_append(&links);
	while (links.count) {
		struct location link = links.items[--links.count];

		link.function = link.function ?: filled ? "??" : label;
		link.caller = filled;
		filled = location_intern(pool, link);
	}
	return filled;
}

static void name_site(struct profile *profile, struct site_entry *entry)
{
	struct profile_site *site = &entry->site;
	enum symbol_level level = profile->options.symbols;
	const struct location *chain = entry->key.given;
	struct location plain;

	if (site->module && !site->named_by_runtime) {
		if (level == SYMBOLS_NONE)
			chain = NULL;
		else if (!chain)
			chain = module_locate(site->module, site->address, level);
		if (chain && level == SYMBOLS_BASIC) {
			plain = (struct location){ .function =
							   location_outermost(chain)->function };
			chain = &plain;
		}
	}
	SCOPED(memory_drop) char *label = label_nameless(profile, site, entry->is_caller);

	site->is_nameless = !chain || !location_outermost(chain)->function;
	site->location = fill_names(module_store_locations(profile->modules), chain, label);
}

void profile_name_sites(struct profile *profile)
{
	struct stack_table *table = &profile->stacks;

	for (; table->first_unnamed; table->first_unnamed = map_next(table->first_unnamed))
		name_site(profile, table->first_unnamed);
}

static const struct profile_site *obtain_site(struct profile *profile, const struct site_key *key,
					      const struct frame *frame)
{
	struct map *sites = &profile->stacks.sites;
	bool added;
	struct site_entry *entry = map_obtain(sites, key, sizeof(*key), sizeof(*entry), &added);

	if (added) {
		entry->key = *key;
		entry->site = (struct profile_site){
			.module = key->module,
			.address = key->address,
			.index = (uint32_t)map_count(sites) - 1,
			.is_kernel = key->is_kernel,
			.guessed = key->guessed,
			.named_by_runtime = key->named_by_runtime,
			.stands_in = key->stands_in,
		};
		entry->is_caller = frame->is_caller;
		profile->stacks.first_unnamed = profile->stacks.first_unnamed ?: entry;
		/* The names can wait, so their debug info is inflated beside the reading. */
		if (key->module && !key->given && profile->options.symbols == SYMBOLS_FULL)
			module_prefetch_dwarf(key->module);
	}
	return &entry->site;
}

static struct stack_entry *obtain_stack(struct stack_table *table, struct stack_key key)
{
	bool added;
	struct stack_entry *entry =
		map_obtain(&table->stacks, &key, sizeof(key), sizeof(*entry), &added);

	if (added)
		entry->stack = (struct profile_stack){
			.caller = key.caller,
			.site = key.site,
			.index = (uint32_t)map_count(&table->stacks) - 1,
			.is_cut = key.is_cut,
			.guessed = key.site->guessed || (key.caller && key.caller->guessed),
		};
	return entry;
}

static struct site_key key_of(const struct frame *frame, bool is_kernel)
{
	return (struct site_key){
		.module = frame->module,
		/* Without a file there is nothing to look up, and addresses would only split
		   stacks. */
		.address = frame->module ? frame_lookup_offset(frame) : 0,
		.given = frame->location,
		.is_kernel = is_kernel,
		.guessed = frame->guessed,
		.named_by_runtime = frame->named_by_runtime,
	};
}

static bool is_same_frame(const struct profile_stack *stack, const struct site_key *key)
{
	const struct site_entry *entry = (const struct site_entry *)stack->site;

	return memcmp(&entry->key, key, sizeof(*key)) == 0;
}

static bool is_nameless_in(struct profile *profile, const struct frame *frame,
			   struct module *library)
{
	if (frame->module != library || frame->named_by_runtime)
		return false;

	uint64_t address = frame_lookup_offset(frame);
	/* A symbol settles it, with no wait for the debug info. */
	const struct location *chain =
		frame->location ?: module_locate(library, address, SYMBOLS_BASIC);

	chain = chain ?: module_locate(library, address, profile->options.symbols);
	return !chain || !location_outermost(chain)->function;
}

/*
 * If the innermost user frames are nameless ones of a library, finds the frame that stands for
 * them, and gives how many frames it replaces; else 0.
 */
static size_t find_stand_in(struct profile *profile, const struct stack_frames *frames,
			    struct frame *out)
{
	size_t count = frames->count - frames->kernel_count, nameless = 0;
	const struct frame *user = count ? &frames->frames[frames->kernel_count] : NULL;
	struct module *library = user ? user->module : NULL;

	if (!library || module_is_main(library) || profile->options.symbols == SYMBOLS_NONE)
		return 0;
	while (nameless < count && is_nameless_in(profile, &user[nameless], library))
		nameless++;
	if (!nameless || nameless == count || user[nameless].guessed ||
	    user[nameless].named_by_runtime)
		return 0;
	if (user[nameless].module == library) {
		*out = user[nameless];
		return nameless + 1;
	}
	*out = user[nameless - 1];
	out->location = stand_in_imported(&profile->stacks.stand_ins, profile->facts.arch,
					  module_store_locations(profile->modules), &user[nameless],
					  library);
	return out->location ? nameless : 0;
}

const struct profile_stack *profile_stack(struct profile *profile,
					  const struct stack_frames *frames)
{
	const struct profile_stack *stack = NULL;
	struct stack_entry *outermost = NULL, **likely = &outermost;
	struct frame stand_in;
	size_t replaced = find_stand_in(profile, frames, &stand_in);

	for (size_t position = frames->count; position-- > 0;) {
		bool stands_in = replaced && position + 1 == frames->kernel_count + replaced;
		const struct frame *frame = stands_in ? &stand_in : &frames->frames[position];
		struct site_key key = key_of(frame, position < frames->kernel_count);

		key.stands_in = stands_in;
		if (stands_in)
			position = frames->kernel_count;
		if (!*likely || !is_same_frame(&(*likely)->stack, &key))
			*likely = obtain_stack(
				&profile->stacks,
				(struct stack_key){ stack, obtain_site(profile, &key, frame),
						    frames->is_cut });
		stack = &(*likely)->stack;
		likely = &(*likely)->last_callee;
	}
	return stack;
}

void profile_stack_trace(const struct profile_stack *stack, struct trace *trace)
{
	trace->frames.count = 0;
	for (; stack; stack = stack->caller) {
		const struct profile_site *site = stack->site;

		vector_push(&trace->frames,
			    (struct frame){
				    .module = site->module,
				    .offset = site->address,
				    .location = site->is_nameless ? NULL : site->location,
				    .guessed = site->guessed,
				    .named_by_runtime = site->named_by_runtime,
			    });
	}
}

bool function_matches(const char *pattern, const char *name)
{
	size_t length = strlen(pattern);

	/* What may follow is the end, parameters, a template's arguments or an ABI tag. */
	if (strncmp(name, pattern, length) == 0 && strchr("(<[", name[length]))
		return true;
	return strpbrk(pattern, "*?") && fnmatch(pattern, name, 0) == 0;
}
