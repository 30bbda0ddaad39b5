// SPDX-License-Identifier: GPL-2.0-only
/* The privileged side of reading a live process's memory. */
#pragma once

#include "privsep/broker_server.h"

/* Answers a BROKER_READ on that socket. */
void process_memory_serve(int socket, const struct broker_request *request);
