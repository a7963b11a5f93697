/* Writing JSON documents. */
#include "output/json.h"

/* ASCII only, since Jansson would pass on the C1 controls that a terminal obeys. */
#define DUMP_FLAGS (JSON_COMPACT | JSON_ENSURE_ASCII | JSON_ENCODE_ANY | JSON_REAL_PRECISION(16))

json_t *json_warnings(const struct warnings *warnings)
{
	json_t *list = json_array();

	vector_each(warning, &warnings->list)
		json_array_append_new(list,
				      json_pack("{s:o, s:o}", "code", json_text(warning->code),
						"message", json_text(warning->message)));
	return list;
}

static void write_value(struct sink *sink, json_t *value, size_t flags)
{
	json_dumpf(value, sink->file, DUMP_FLAGS | flags);
	json_decref(value);
}

void json_print(struct sink *sink, json_t *value)
{
	write_value(sink, value, 0);
	sink_end_line(sink);
}

void json_open_array(struct sink *sink, json_t *head, const char *key)
{
	putc('{', sink->file);
	write_value(sink, head, JSON_EMBED);
	fprintf(sink->file, ",\"%s\":[", key);
}

void json_close_array(struct sink *sink, json_t *tail)
{
	fputs("],", sink->file);
	write_value(sink, tail, JSON_EMBED);
	putc('}', sink->file);
	sink_end_line(sink);
}

char *json_render(json_t *value)
{
	char *text = json_dumps(value, DUMP_FLAGS);

	json_decref(value);
	return text ?: xstrdup("null");
}
