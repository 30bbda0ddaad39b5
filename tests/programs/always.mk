# SPDX-License-Identifier: GPL-2.0-only

TEST_PROGRAMS += $(PROGRAMS)/stall

$(PROGRAMS)/stall: tests/programs/stall.c $(SDK_HEADERS)
	$(call announce,CC)
	$(Q)$(CC) -D_GNU_SOURCE $(SDK_FLAGS) $< -o $@

TEST_PROGRAMS += $(PROGRAMS)/naming-gate.so

$(PROGRAMS)/naming-gate.so: tests/programs/naming_gate.c
	$(call announce,CC)
	$(Q)$(CC) -D_GNU_SOURCE -O2 -shared -fPIC $< -o $@
