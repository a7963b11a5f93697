/* Fuzzes the reader of recordings, and the profile that it feeds. */
#include "base/file.h"
#include "fuzz.h"
#include "profile/readers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct warnings warnings = { 0 };
	struct module_search search = { .sysroot = "recording.root" };
	struct module_store *modules = module_store_new(&search, &warnings);
	struct profile_options options = {
		.symbols = SYMBOLS_FULL,
		.to = UINT64_MAX,
		.timeline = true,
		.lock_holders = true,
		.branches = true,
	};
	struct profile *profile = profile_new(&options, modules, &warnings);
	SCOPED(stream_drop) FILE *stream = fopen(fuzz_file(data, size), "r");

	error_free(profile_read(profile, stream));
	profile_free(profile);
	module_store_free(modules);
	warnings_clear(&warnings);
	return 0;
}
