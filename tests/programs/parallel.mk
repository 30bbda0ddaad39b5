# SPDX-License-Identifier: GPL-2.0-only
# A program for guests whose CPUs run at the same time.

TEST_PROGRAMS += $(PROGRAMS)/every-cpu

$(PROGRAMS)/every-cpu: tests/programs/every-cpu.c
	$(call announce,CC)
	$(Q)$(CC) -O2 -D_GNU_SOURCE -Wall -Wextra -static -pthread $< -o $@
