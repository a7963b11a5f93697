/* The pool of locations. */
#include "symbols/names/location.h"

_Static_assert(sizeof(struct location) == 4 * sizeof(void *) + 8, "a key must have no padding");

const struct location *location_intern(struct location_pool *pool, struct location location)
{
	location.function = map_intern(&pool->strings, location.function);
	location.file = map_intern(&pool->strings, location.file);
	return map_key(map_obtain(&pool->locations, &location, sizeof(location), 0, NULL), NULL);
}

void location_pool_free(struct location_pool *pool)
{
	map_free(&pool->locations);
	map_free(&pool->strings);
}
