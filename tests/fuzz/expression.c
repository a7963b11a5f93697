/* Fuzzes the expressions of `print` and `x`, against a sleeping copy of this very program. */
#include "analysis/values/evaluate.h"
#include "analysis/values/examine.h"
#include "base/duration.h"
#include "fuzz.h"
#include "inspect/inspector.h"
#include "output/readings.h"

#include <ctype.h>
#include <libdeflate.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

/* What the expressions have to work on; the names are short so that the fuzzer finds them. */
struct s {
	int i;
	unsigned b : 3;
	enum { A = 1, B = 2 } e;
	double d;
	long double l;
	char t[6];
	struct s *p;
	union {
		__int128 w;
		short h[2][2];
	};
	int (*f)(void);
	char rest[];
} g = { 1, 2, B, 0.5, 1.5, "text", &g, { -1 }, pause, {} };
__thread int t = 4;

static struct target *target;
static struct catalog *catalog;
static struct look *look;

static void start_target(void)
{
	static struct warnings warnings;
	pid_t child = fork();

	if (child == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		for (;;)
			pause();
	}
	struct target_context context = {
		.modules = module_store_new(&(struct module_search){ 0 }, &warnings),
		.warnings = &warnings,
		.deadline = DEADLINE_NEVER,
	};
	struct look_options options = { .symbols = SYMBOLS_FULL,
					.unwind.keep_registers = true,
					.want_all_registers = true,
					.deadline = DEADLINE_NEVER };

	if (child < 0 || process_open(child, &context, &target))
		abort();
	SCOPED(inspector_drop) struct inspector *inspector = inspector_new(target);

	if (inspector_look(inspector, &options, &look) || look->threads.count == 0)
		abort();
	catalog = target_catalog_new(target);
}

static bool has_strange_name(const char *text)
{
	static const char known[] =
		" g i b e A B d l t p w h f s c rest struct union enum unsigned "
		"signed long short int char float double void const volatile "
		"bool true false sizeof uint8_t sp pc rip start_target warnings "
		"expression ";

	for (size_t length; *text; text += MAX(length, 1)) {
		for (length = 0; isalnum((unsigned char)text[length]) || text[length] == '_';)
			length++;

		SCOPED(memory_drop) char *word = xasprintf(" %.*s ", (int)length, text);

		if (length && !isdigit((unsigned char)*text) && !strstr(known, word))
			return true;
	}
	return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct reading_limits limits = { .elements = 8, .characters = 32, .depth = 3 };
	SCOPED(memory_drop) char *text = xmemdup(data, size, size + 1);
	struct frame_place place = { 0 };
	struct examine_format format;
	struct value value;
	uint64_t address;

	/* The search for a name that nothing has costs as much as a thousand other inputs. */
	if (has_strange_name(text) && libdeflate_crc32(0, data, size) % 1000)
		return -1;
	if (!target)
		start_target();
	frame_place_find(&look->tasks.items[0], size % 3, &place);
	SCOPED(focus_release) struct focus focus = focus_on(target, catalog, place);
	SCOPED(error_drop) struct error *err = evaluate(&focus, text, &value);

	if (!err)
		json_decref(reading_json(catalog, value_reading(&focus, value, &limits),
					 READING_FORMATS[size % sizeof(READING_FORMATS)]));
	error_free(evaluate_address(&focus, text, &address));
	error_free(examine_format_parse(text, target->info.arch, &format));
	warnings_clear(target->warnings);
	return 0;
}
