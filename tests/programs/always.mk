# SPDX-License-Identifier: GPL-2.0-only

TEST_PROGRAMS += $(PROGRAMS)/stall

$(PROGRAMS)/stall: tests/programs/stall.c $(SDK_HEADERS)
	$(call announce,CC)
	$(Q)$(CC) -D_GNU_SOURCE $(SDK_FLAGS) $< -o $@
