/*
 * A libdw handle whose compressed sections are inflated only when needed. libdw would inflate
 * every one with zlib on opening the file, which is most of the time of a small run.
 */
#pragma once

#include "symbols/files/image.h"

#include <elfutils/libdw.h>

/* What sections are needed for. Each use includes those before it. */
enum dwarf_use { DWARF_FOR_FRAMES, DWARF_FOR_NAMES, DWARF_FOR_VALUES };

struct dwarf_file;

/* Never NULL. image is borrowed. */
struct dwarf_file *dwarf_file_open(struct elf_image *image);

/* Gives file the one that dwz split off from it, and takes over the image. */
void dwarf_file_set_dwz(struct dwarf_file *file, struct elf_image *dwz);

/* Starts inflating the sections for a use on another thread. */
void dwarf_file_prefetch(struct dwarf_file *file, enum dwarf_use use);

/* The handle, with the sections for that use ready; or NULL. */
Dwarf *dwarf_file_get(struct dwarf_file *file, enum dwarf_use use);

/* What has been found wrong with the file so far, or NULL. */
const char *dwarf_file_problem(const struct dwarf_file *file);

void dwarf_file_free(struct dwarf_file *file);
