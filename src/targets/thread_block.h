/*
 * Finding a thread's id in the C library's control block for it. No symbol can be counted on: glibc
 * exports its description for debuggers only since 2.34, and musl has none.
 */
#pragma once

#include "targets/target.h"

/* How far from that thread pointer the id lies, which is the same for all threads. */
bool thread_block_id_offset(struct target *t, uint64_t thread_pointer, int64_t *offset);

/* The id in the glibc block whose join state, new in 2.43, is at address; 0 if it is no such word.
 */
uint32_t thread_block_id_by_join_state(struct target *t, uint64_t address);

/* The id in the glibc block that a pthread_t points to; 0 if it points to none. */
uint32_t thread_block_id_of_pthread(struct target *t, uint64_t pthread);
