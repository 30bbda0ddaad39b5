// SPDX-License-Identifier: GPL-2.0-only
/*
 * The socket between `ringprof ctl` and a recorder.
 *
 * It has an abstract name, "ringprof-ctl/PID/OWNER/RANDOM", so it needs no directory and goes with
 * its process. The kernel tells each end who the other is. The recorder greets or refuses, and
 * reads nothing from a client that it has refused. One line of text is then answered once.
 */
#pragma once

#include <limits.h>
#include <stdint.h>

#include "base/error.h"
#include "base/vec.h"

enum { CTL_MAX_TEXT = 2 * PATH_MAX };

struct ctl_socket {
	int fd; /* readable when ctl_receive() has work */
	int listener;
	uint32_t owner;
	VEC(int) idle;		/* clients that have yet to ask */
	VEC(int) awaiting_file; /* clients that asked for a dump */
};

bool ctl_socket_init(struct ctl_socket *ctl, struct error *error);
void ctl_socket_deinit(struct ctl_socket *ctl);
/* Never waits. Returns a client to answer, with its request in `text`, or -1. */
int ctl_receive(struct ctl_socket *ctl, char text[CTL_MAX_TEXT]);
/* Sends the text, or refuses with the error if that is NULL, and ends the connection. */
void ctl_answer(int client, const char *text, const struct error *error);

struct ctl_address {
	uint32_t pid, owner;
	char name[80];
};

struct ctl_addresses {
	VEC_FIELDS(struct ctl_address);
};

/* Lists the recorders of this network namespace, without connecting to any. */
void ctl_find(struct ctl_addresses *addresses);
bool ctl_ask(const struct ctl_address *address, const char *request, char answer[CTL_MAX_TEXT],
	     struct error *error);
