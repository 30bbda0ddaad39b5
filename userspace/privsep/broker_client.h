// SPDX-License-Identifier: GPL-2.0-only
/*
 * The broker, as the reader sees it. Its process is called ringprof-helper.
 *
 * The reader parses other people's files and so keeps no capability. The broker keeps them, parses
 * nothing, and hands over descriptors. Each channel has a worker process of its own, which is left
 * behind if a file server keeps it waiting.
 */
#pragma once

#include "base/child.h"
#include "binary/opener.h"
#include "privsep/broker_server.h"

/* Call before any thread or source exists. */
bool broker_start(struct child *broker, struct broker_rights rights, struct error *error);
void broker_stop(struct child *broker);
void broker_signal_command(struct child *broker, int signal);

/* One thread's connection to a worker. It is also an opener. */
struct broker_channel {
	struct opener opener;
	struct child *broker;
	int socket; /* -1 until first used; readable once an answer is there */
	int timeout_ms;
	char *stuck_directory; /* where a request last timed out; no more go there */
};

void broker_channel_init(struct broker_channel *channel, struct child *broker, int timeout_ms);
void broker_channel_deinit(struct broker_channel *channel);

/* As the opener does. A JIT's map that is neither that user's nor root's gives -EPERM. */
int broker_open(struct broker_channel *channel, uint32_t pid, uint32_t uid, const char *path);
/* `fd` goes along unless it is -1. The answer is a descriptor or a negative errno value. */
int broker_ask(struct broker_channel *channel, struct broker_request *request, int fd);
/* As BROKER_READ, within its limits. Returns how many bytes came, or a negative errno value. */
ssize_t broker_read(struct broker_channel *channel, uint32_t pid, const struct memory_range *ranges,
		    size_t count, void *bytes);
/* broker_ask() in two steps. The answer is -EAGAIN if it is not there within the time. */
bool broker_send(struct broker_channel *channel, struct broker_request *request, int fd);
int broker_receive(struct broker_channel *channel, int wait_ms);
