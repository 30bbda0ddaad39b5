# SPDX-License-Identifier: GPL-2.0-only
TEST_PROGRAMS += $(PROGRAMS)/stages $(PROGRAMS)/stages-slower

$(PROGRAMS)/stages-slower: MIDDLE_PERCENT := 120
$(PROGRAMS)/stages $(PROGRAMS)/stages-slower: tests/programs/stages.c
	$(call announce,CC)
	$(Q)$(CC) -O2 -g -Wl,--build-id -DMIDDLE_PERCENT=$(or $(MIDDLE_PERCENT),100) $< -o $@
