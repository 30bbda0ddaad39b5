# SPDX-License-Identifier: GPL-2.0-only

TEST_PROGRAMS += $(PROGRAMS)/bursts

$(PROGRAMS)/bursts: tests/programs/bursts.c
	$(call announce,CC)
	$(Q)$(CC) -O2 -D_GNU_SOURCE -Wall -Wextra -static $< -o $@
