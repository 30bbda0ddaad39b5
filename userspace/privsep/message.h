// SPDX-License-Identifier: GPL-2.0-only
/* Messages with a descriptor attached, over a child's socket. -1 stands for no descriptor. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

bool message_send(int socket, const void *data, size_t size, int fd);
/* False unless a message of exactly that size arrives. */
bool message_receive(int socket, void *data, size_t size, int *fd);
