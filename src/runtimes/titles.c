/* Locks whose holders are not on record anywhere that sonde reads, but whose servers give hints. */
#include "runtimes/titles.h"

#include "base/memory.h"

#include <fnmatch.h>

/* All are globs. The first row that fits both the wait and the title decides. */
static const struct {
	const char *purpose, *title;
	bool may_hold;
} rows[] = {
	{ "a PostgreSQL lock*", "postgres: * waiting", false },
	{ "a PostgreSQL lock*", "postgres: * idle in transaction", true },
	/* A client's address, and then the statement that it runs. */
	{ "a PostgreSQL lock*", "postgres: *[])] [[:upper:]]*", true },
	{ "a PostgreSQL lock*", "postgres: *autovacuum worker *", true },
};

bool titles_tell_of(const struct wait *wait)
{
	for (size_t i = 0; wait->purpose && i < ARRAY_SIZE(rows); i++)
		if (fnmatch(rows[i].purpose, wait->purpose, 0) == 0)
			return true;
	return false;
}

bool title_suggests_holder(const struct wait *wait, const char *title)
{
	for (size_t i = 0; wait->purpose && title && i < ARRAY_SIZE(rows); i++)
		if (fnmatch(rows[i].purpose, wait->purpose, 0) == 0 &&
		    fnmatch(rows[i].title, title, 0) == 0)
			return rows[i].may_hold;
	return false;
}
