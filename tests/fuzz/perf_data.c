/* Fuzzes the perf.data reader. Its way in is a recording's; only the seeds differ. */
#include "recording.c"
