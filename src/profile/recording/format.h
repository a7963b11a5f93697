/* The names that a recording's writer and reader share; see doc/reference/recording-format.md. */
#pragma once

#define RECORDING_FORMAT_PREFIX "sonde.recording/"
#define RECORDING_FORMAT RECORDING_FORMAT_PREFIX "1"
