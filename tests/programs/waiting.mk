# SPDX-License-Identifier: GPL-2.0-only

TEST_PROGRAMS += $(PROGRAMS)/waiting

$(PROGRAMS)/waiting: tests/programs/waiting.c
	$(call announce,CC)
	$(Q)$(CC) -O2 -D_GNU_SOURCE -Wall -Wextra -pthread -fomit-frame-pointer \
		-fno-optimize-sibling-calls -Wl,-z,now $< -o $@
