/* The names that a recording's writer and reader share. doc/recording-format.md has the rest. */
#pragma once

#define RECORDING_FORMAT_PREFIX "sonde.recording/"
#define RECORDING_FORMAT RECORDING_FORMAT_PREFIX "1"
