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

enum { CONTROL_MAX_TEXT = 2 * PATH_MAX };

struct control {
	int fd; /* readable when control_receive() has work */
	int listener;
	uint32_t owner;
	VEC(int) silent; /* clients that have yet to ask */
};

bool control_init(struct control *control, struct error *error);
void control_deinit(struct control *control);
/* Never waits. Returns a client to answer, with its request in `text`, or -1. */
int control_receive(struct control *control, char text[CONTROL_MAX_TEXT]);
/* Each ends the connection. */
void control_answer(int client, const char *text);
void control_refuse(int client, const struct error *error);

struct control_address {
	uint32_t pid, owner;
	char name[80];
};

struct control_addresses {
	VEC_FIELDS(struct control_address);
};

/* Lists the recorders of this network namespace, without connecting to any. */
void control_find(struct control_addresses *addresses);
bool control_ask(const struct control_address *address, const char *request,
		 char answer[CONTROL_MAX_TEXT], struct error *error);
