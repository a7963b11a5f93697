/* The files that a profile is read from. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

#include <stdio.h>

/* Tells what kind of file stream holds, reads it and finishes the profile. */
struct error *profile_read(struct profile *profile, FILE *stream);

/*
 * A reader gets the stream at its first byte, which is all that has been looked at: "{", white
 * space or a byte order mark for the first, "P" or "2" for the second. It may be a pipe; a regular
 * file may be mapped through fileno. The caller closes it and puts the file's name before an error.
 * A file that is damaged part of the way through gives what it holds, and a warning.
 */
struct error *recording_read(struct profile *profile, FILE *stream);
struct error *perf_data_read(struct profile *profile, FILE *stream);
