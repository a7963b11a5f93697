/* Decoding an nmethod's debug information. */
#include "runtimes/hotspot/nmethod.h"

#include "runtimes/hotspot/method.h"

#define INLINE_DEPTH_MAX 256
#define SITES_KEPT_MAX 200000
#define EMPTY_SITES_MAX 64

/* An nmethod's tables, which have been moving out of the blob, release by release. */
struct debug_info {
	uint64_t sites, site_count; /* PcDescs, in order of pc */
	uint64_t scopes;
	uint64_t metadata;
};

static struct debug_info find_debug_info(struct jvm *jvm, uint64_t nmethod)
{
	bool outside = jvm->layout.nmethod_immutable_data.size;
	uint64_t base = outside ? jvm_field(jvm, nmethod, nmethod_immutable_data) : nmethod;
	struct debug_info info = {
		.sites = base + jvm_field(jvm, nmethod, nmethod_sites),
		.scopes = blob_place(jvm, base, jvm_field(jvm, nmethod, nmethod_scopes)),
	};
	uint64_t sites_end =
		outside ? info.scopes : base + jvm_field(jvm, nmethod, nmethod_dependencies);

	if (sites_end > info.sites)
		info.site_count = (sites_end - info.sites) / jvm->layout.site_size;
	if (jvm->layout.blob_mutable_data.size)
		info.metadata = jvm_field(jvm, nmethod, blob_mutable_data) +
				jvm_field(jvm, nmethod, blob_relocation_size);
	else
		info.metadata = nmethod + (outside ? jvm_field(jvm, nmethod, blob_data) : 0) +
				jvm_field(jvm, nmethod, nmethod_metadata);
	return info;
}

static uint64_t site_address(const struct jvm *jvm, const struct debug_info *info, uint64_t index)
{
	return info->sites + index * jvm->layout.site_size;
}

/* The first PcDesc at or after offset that has a scope, or 0. */
static uint64_t find_site(struct jvm *jvm, const struct debug_info *info, int64_t offset)
{
	uint64_t low = 0, high = info->site_count;

	while (low < high) {
		uint64_t middle = low + (high - low) / 2;

		if ((int32_t)jvm_field(jvm, site_address(jvm, info, middle), site_pc) < offset)
			low = middle + 1;
		else
			high = middle;
	}
	for (high = MIN(info->site_count, low + EMPTY_SITES_MAX); low < high; low++)
		if (jvm_field(jvm, site_address(jvm, info, low), site_scope))
			return site_address(jvm, info, low);
	return 0;
}

/* Each scope names the one that it is inlined into, out to the method that was compiled. */
static const struct location *locate_scope(struct jvm *jvm, const struct blob *blob,
					   const struct debug_info *info, uint64_t scope)
{
	struct {
		const struct method *method;
		int32_t bci;
	} chain[INLINE_DEPTH_MAX];
	size_t depth = 0;

	for (; scope && depth < INLINE_DEPTH_MAX; depth++) {
		uint64_t at = info->scopes + scope;

		scope = jvm_next_uint(jvm, &at);
		uint64_t slot = info->metadata + (jvm_next_uint(jvm, &at) - 1) * WORD;

		chain[depth].method = method_at(jvm, jvm_word(jvm, slot));
		chain[depth].bci = (int32_t)(jvm_next_uint(jvm, &at) - 1);
		if (!chain[depth].method)
			return NULL;
	}
	if (scope || !depth ||
	    chain[depth - 1].method->address != jvm_field(jvm, blob->address, nmethod_method))
		return NULL;
	const struct location *location = NULL;

	while (depth--)
		location = method_locate(jvm, chain[depth].method, chain[depth].bci, location);
	return location;
}

static struct nmethod_site read_site(struct jvm *jvm, const struct blob *blob, uint64_t pc)
{
	struct debug_info info = find_debug_info(jvm, blob->address);
	uint64_t site = find_site(jvm, &info, (int64_t)(pc - blob->code));

	if (!site)
		return (struct nmethod_site){ nmethod_itself(jvm, blob), false };
	return (struct nmethod_site){ locate_scope(jvm, blob, &info,
						   jvm_field(jvm, site, site_scope)),
				      blob->code + jvm_field(jvm, site, site_pc) == pc };
}

struct nmethod_site nmethod_site(struct jvm *jvm, const struct blob *blob, uint64_t pc)
{
	/* Addresses get reused, but no two compilations have the same id. */
	const uint64_t key[] = { pc, jvm_field(jvm, blob->address, nmethod_id) };

	if (map_count(&jvm->sites) > SITES_KEPT_MAX)
		map_free(&jvm->sites);
	struct nmethod_site *site = map_obtain(&jvm->sites, key, sizeof(key), sizeof(*site), NULL);

	if (!site->location)
		*site = read_site(jvm, blob, pc);
	return *site;
}

const struct location *nmethod_itself(struct jvm *jvm, const struct blob *blob)
{
	const struct method *method = method_at(jvm, jvm_field(jvm, blob->address, nmethod_method));

	return method ? method_locate(jvm, method, BCI_NONE, NULL) : NULL;
}

bool nmethod_is_deoptimised(struct jvm *jvm, const struct blob *blob, uint64_t pc, uint64_t *offset)
{
	uint64_t nmethod = blob->address;

	if (pc != blob_place(jvm, nmethod, jvm_field(jvm, nmethod, nmethod_deopt)) &&
	    pc != blob_place(jvm, nmethod, jvm_field(jvm, nmethod, nmethod_handle_deopt)))
		return false;
	*offset = jvm_field(jvm, nmethod, nmethod_original_pc);
	return true;
}
