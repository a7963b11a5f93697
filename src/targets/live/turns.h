/* Whose turn it is to speak on a TCP connection, from the kernel's counts and times. */
#pragma once

#include "targets/live/sockets.h"

/* Whether this end sent the last data. False if that can't be told, as in another network
 * namespace. */
bool socket_spoke_last(const struct socket_ends *ends, uint64_t inode);
