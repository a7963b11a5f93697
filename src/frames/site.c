/* The per-pc cache of modules and rules. */
#include "frames/site.h"

#define RECENT_BITS 10

struct sites {
	struct target *target;
	struct map known; /* of struct site, by pc and whether it is a return address */
	/* In front of the map, since most frames of a look are at a few pcs. */
	struct recent_site {
		uint64_t key;
		const struct site *site;
	} recent[1 << RECENT_BITS];
	struct site outside; /* code outside any module comes and goes, so it isn't kept */
};

struct sites *sites_new(struct target *t)
{
	struct sites *sites = xcalloc(1, sizeof(*sites));

	sites->target = t;
	return sites;
}

void sites_free(struct sites *sites)
{
	if (!sites)
		return;
	map_each(struct site, site, &sites->known)
		rule_free(site->rule);
	rule_free(sites->outside.rule);
	map_free(&sites->known);
	free(sites);
}

static void describe_in_module(struct sites *sites, struct site *site, uint64_t pc,
			       bool is_return_address)
{
	const struct arch *arch = sites->target->info.arch;
	uint64_t address = pc - site->bias;
	struct code_range function;

	site->rule = rule_for_trampoline(arch, module_bytes(site->module, address))
			     ?: rule_decode(arch, site->module, address - is_return_address);
	if (site->rule)
		site->is_planted = is_return_address && site->rule->is_signal;
	else
		site->is_planted = is_return_address &&
				   function_range(site->module, address, &function) &&
				   function.start == address;
}

static const struct site *describe_outside(struct sites *sites, uint64_t pc)
{
	struct target *t = sites->target;
	const struct mapping *mapping = address_space_mapping_at(t->space, pc);
	struct site *site = &sites->outside;
	uint8_t code[TRAMPOLINE_CODE_MAX];

	rule_free(site->rule);
	*site = (struct site){ .is_code = mapping && (mapping->protection & PROT_EXEC) };
	/* An emulator keeps its trampolines in a page of their own; a JIT's areas are larger. */
	if (site->is_code && mapping->end - mapping->start <= 0x10000)
		site->rule = rule_for_trampoline(
			t->info.arch,
			cursor_over(code, target_read_some(t, pc, code, sizeof(code))));
	site->is_planted = site->rule != NULL;
	return site;
}

/* Out of line, so that a recent site costs its caller no more than a few loads. */
__attribute__((noinline)) static const struct site *find_site(struct sites *sites, uint64_t key)
{
	uint64_t pc = key >> 1;
	bool is_return_address = key & 1;
	struct site *site = map_find_u64(&sites->known, key);

	if (site)
		return site;

	struct address_space *space = sites->target->space;
	const struct mapping *mapping = address_space_mapping_at(space, pc - is_return_address);
	const struct image *image = mapping && (mapping->protection & PROT_EXEC)
					    ? address_space_image_at(space, mapping->start)
					    : NULL;

	if (!image)
		return NULL;
	site = map_obtain_u64(&sites->known, key, sizeof(*site), NULL);
	*site = (struct site){ .module = image->module, .bias = image->bias, .is_code = true };
	describe_in_module(sites, site, pc, is_return_address);
	return site;
}

const struct site *sites_in_module(struct sites *sites, uint64_t pc, bool is_return_address)
{
	uint64_t key = pc << 1 | is_return_address;
	struct recent_site *recent =
		&sites->recent[key * 0x9e3779b97f4a7c15U >> (64 - RECENT_BITS)];

	if (pc >> 63)
		return NULL;
	if (recent->key != key || !recent->site)
		*recent = (struct recent_site){ key, find_site(sites, key) };
	return recent->site;
}

const struct site *sites_lookup(struct sites *sites, uint64_t pc, bool is_return_address)
{
	return sites_in_module(sites, pc, is_return_address) ?: describe_outside(sites, pc);
}
