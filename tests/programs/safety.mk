# SPDX-License-Identifier: GPL-2.0-only
# Programs that put the module and the reader under strain. Static ones start faster in a guest.

SAFETY_BUILT := $(addprefix $(PROGRAMS)/,storm misuse fuse-one-file rebuild)
TEST_PROGRAMS += $(SAFETY_BUILT)

$(SAFETY_BUILT): $(PROGRAMS)/%: tests/programs/safety/%.c tests/programs/safety/chance.h \
		uapi/ringprof.h
	$(call announce,CC)
	$(Q)$(CC) -O2 -D_GNU_SOURCE -I. -Wall -Wextra -static -pthread $< -o $@
