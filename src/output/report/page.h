/* Putting data into a page of output/page. */
#pragma once

#include "output/json.h"

/* Writes the page up to the place of its data, and gives what comes after. */
const char *page_write_start(FILE *file, const unsigned char *page);

/* Releases value. */
void page_write_json(FILE *file, json_t *value);
