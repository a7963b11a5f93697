/* `maps`: the target's memory mappings. */
#include "cli/selection.h"

#include <inttypes.h>

struct permissions {
	char text[5];
};

static struct permissions permissions_of(const struct mapping *mapping)
{
	return (struct permissions){ { mapping->protection & PROT_READ ? 'r' : '-',
				       mapping->protection & PROT_WRITE ? 'w' : '-',
				       mapping->protection & PROT_EXEC ? 'x' : '-',
				       mapping->shared ? 's' : 'p' } };
}

static json_t *mapping_json(const struct mapping *mapping)
{
	return json_pack("{so so ss so so sb}", "start", json_address(mapping->start), "end",
			 json_address(mapping->end), "permissions", permissions_of(mapping).text,
			 "offset", json_address(mapping->offset), "path", json_text(mapping->path),
			 "deleted", mapping->deleted);
}

static void print_mapping(struct sink *out, const struct mapping *mapping)
{
	sink_print(out, STYLE_PLAIN,
		   "%#14" PRIx64 "-%#-14" PRIx64 " %s %9" PRIu64 "K  0x%08" PRIx64, mapping->start,
		   mapping->end, permissions_of(mapping).text,
		   (mapping->end - mapping->start) >> 10, mapping->offset);
	if (mapping->path)
		sink_print(out, STYLE_SOURCE, "  %s%s", mapping->path,
			   mapping->deleted ? DELETED_SUFFIX : "");
	sink_end_line(out);
}

static struct error *run(struct session *session, const struct arguments *args)
{
	struct error *err = target_refresh(session->target);
	size_t count;

	if (err)
		return err;
	const struct mapping *mappings = address_space_mappings(session->target->space, &count);

	if (arguments_has(args, "json")) {
		json_t *list = json_array();

		for (size_t i = 0; i < count; i++)
			json_array_append_new(list, mapping_json(&mappings[i]));
		selection_print_json(session, NULL, "sonde.maps/1",
				     json_pack("{so}", "mappings", list));
		return NULL;
	}
	sink_line(&session->out, STYLE_HEADING, "%-29s %s %10s  %-10s  %s", "ADDRESSES", "MODE",
		  "SIZE", "OFFSET", "FILE");
	for (size_t i = 0; i < count; i++)
		print_mapping(&session->out, &mappings[i]);
	return NULL;
}

const struct command maps_command = {
	.name = "maps",
	.summary = "the memory mappings",
	.target = TAKES_TARGET,
	.shared = SHARED_ALL,
	.run = run,
};
