/* The table of warning codes. Scripts depend on the names, so a released one never changes. */
#pragma once

/* ROW(constant, name, whether it is about a module's files, which another host may have) */
/* clang-format off */
#define WARNING_CODES(ROW) \
	ROW(WARNING_AMBIGUOUS_FUNCTION, "ambiguous-function", false) \
	ROW(WARNING_BAD_DEBUG_INFO, "bad-debug-info", true) \
	ROW(WARNING_CANNOT_STOP, "cannot-stop", false) \
	ROW(WARNING_COMMAND_FAILED, "command-failed", false) \
	ROW(WARNING_COMMAND_RUNNING, "command-running", false) \
	ROW(WARNING_DAMAGED_CORE, "damaged-core", false) \
	ROW(WARNING_DAMAGED_PERF_DATA, "damaged-perf-data", false) \
	ROW(WARNING_DAMAGED_RECORDING, "damaged-recording", false) \
	ROW(WARNING_DAMAGED_TASK_LIST, "damaged-task-list", false) \
	ROW(WARNING_DEBUG_DIR, "debug-dir", true) \
	ROW(WARNING_DEBUG_FILE_MISMATCH, "debug-file-mismatch", true) \
	ROW(WARNING_DEBUGINFOD, "debuginfod", true) \
	ROW(WARNING_DISTANT_NAME, "distant-name", false) \
	ROW(WARNING_DISTURBED, "disturbed", false) \
	ROW(WARNING_FILE_CHANGED, "file-changed", true) \
	ROW(WARNING_FILE_MISMATCH, "file-mismatch", true) \
	ROW(WARNING_FRAME_LIMIT, "frame-limit", false) \
	ROW(WARNING_HIDDEN_CALLS, "hidden-calls", false) \
	ROW(WARNING_JIT_FILE, "jit-file", false) \
	ROW(WARNING_KERNEL_NOT_SAMPLED, "kernel-not-sampled", false) \
	ROW(WARNING_LOST_OUTPUT, "lost-output", false) \
	ROW(WARNING_LOST_RECORDS, "lost-records", false) \
	ROW(WARNING_MISSED_TICKS, "missed-ticks", false) \
	ROW(WARNING_MISSING_DEBUG_FILE, "missing-debug-file", true) \
	ROW(WARNING_MISSING_FILE, "missing-file", true) \
	ROW(WARNING_NATIVE_FRAMES_MISSING, "native-frames-missing", false) \
	ROW(WARNING_NO_DECODER, "no-decoder", false) \
	ROW(WARNING_NO_DUMP, "no-dump", false) \
	ROW(WARNING_NO_KERNEL_SYMBOLS, "no-kernel-symbols", false) \
	ROW(WARNING_NO_LIBUNWIND, "no-libunwind", false) \
	ROW(WARNING_NO_REGISTERS, "no-registers", false) \
	ROW(WARNING_NO_RUNNING_STACKS, "no-running-stacks", false) \
	ROW(WARNING_NO_SCHEDULER_COUNTERS, "no-scheduler-counters", false) \
	ROW(WARNING_NO_SUCH_FUNCTION, "no-such-function", false) \
	ROW(WARNING_OLD_LOOK, "old-look", false) \
	ROW(WARNING_PROCESS_NOT_SAMPLED, "process-not-sampled", false) \
	ROW(WARNING_RESTARTED, "restarted", false) \
	ROW(WARNING_RUNTIME_UNREADABLE, "runtime-unreadable", false) \
	ROW(WARNING_SECCOMP, "seccomp", false) \
	ROW(WARNING_SHORT_STACK_COPY, "short-stack-copy", false) \
	ROW(WARNING_SOURCE_NEWER, "source-newer", false) \
	ROW(WARNING_TASK_LIMIT, "task-limit", false) \
	ROW(WARNING_TIMEOUT, "timeout", false) \
	ROW(WARNING_TOO_MANY_EVENTS, "too-many-events", false) \
	ROW(WARNING_TOO_MANY_WARNINGS, "too-many-warnings", false) \
	ROW(WARNING_TRUNCATED_CORE, "truncated-core", false) \
	ROW(WARNING_TRUNCATED_PERF_DATA, "truncated-perf-data", false) \
	ROW(WARNING_TRUNCATED_RECORDING, "truncated-recording", false) \
	ROW(WARNING_UNKNOWN_RUNTIME, "unknown-runtime", false) \
	ROW(WARNING_UNREADABLE_JVM, "unreadable-jvm", false) \
	ROW(WARNING_UNSEEN_WORK, "unseen-work", false) \
	ROW(WARNING_UNSUPPORTED_DEBUG_INFO, "unsupported-debug-info", true) \
	ROW(WARNING_UNSUPPORTED_JVM, "unsupported-jvm", false) \
	ROW(WARNING_UNTESTED_JVM, "untested-jvm", false) \
	ROW(WARNING_UNSUPPORTED_MACHINE, "unsupported-machine", false)
/* clang-format on */

#define WARNING_CONSTANT(constant, name, about_files) constant,
enum warning_code { WARNING_CODES(WARNING_CONSTANT) };
