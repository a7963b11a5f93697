/* Fuzzes the readers of perf maps and jitdump files, with each input as both. */
#include "symbols/names/jit_map.h"

#include "base/cursor.h"
#include "base/file.h"

#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(fd_drop) int fd = memfd_create("input", 0);
	SCOPED(location_pool_free) struct location_pool pool = { 0 };

	if (write(fd, data, size) != (ssize_t)size)
		abort();
	for (enum jit_format format = JIT_PERF_MAP; format <= JIT_DUMP; format++) {
		struct jit_map *map = jit_map_new(format);

		error_free(jit_map_update(map, fd));
		for (struct cursor words = cursor_over(data, size); words.left;)
			jit_map_find(map, cursor_u64(&words), JIT_TIME_LATEST, &pool);
		jit_map_free(map);
	}
	return 0;
}
