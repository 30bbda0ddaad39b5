// SPDX-License-Identifier: GPL-2.0-only
#include <elf.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "check.h"
#include "privsep/broker_client.h"

/* What the privileged side answers when it is asked for an ELF file of that type. */
static int ask_for(uint16_t type)
{
	Elf64_Ehdr header = { .e_ident = ELFMAG, .e_type = type };
	char path[] = "/tmp/ringprof-broker-XXXXXX";
	int file = mkstemp(path);
	struct broker_channel channel;
	struct child broker;
	struct error error;

	CHECK_INT(write(file, &header, sizeof(header)), sizeof(header));
	close(file);
	CHECK(broker_start(&broker, 0, &error));
	broker_channel_init(&channel, &broker, 200000);

	int answer = broker_open(&channel, 0, 0, path);

	broker_channel_deinit(&channel);
	broker_stop(&broker);
	unlink(path);
	return answer;
}

TEST(a_library_is_handed_over_but_a_core_file_is_not)
{
	int library = ask_for(ET_DYN);

	CHECK(library >= 0);
	close(library);
	CHECK_INT(ask_for(ET_CORE), -EPERM);
}
