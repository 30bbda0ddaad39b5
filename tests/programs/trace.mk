# SPDX-License-Identifier: GPL-2.0-only
# Programs whose memory and system calls are known.

TEST_PROGRAMS += $(PROGRAMS)/allocate

$(PROGRAMS)/allocate: tests/programs/allocate.c
	$(call announce,CC)
	$(Q)$(CC) -O2 -D_GNU_SOURCE -Wall -Wextra $< -o $@
