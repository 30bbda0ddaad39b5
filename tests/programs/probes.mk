# SPDX-License-Identifier: GPL-2.0-only
# Programs that are probed, that unload libraries, and that ask the module for files.

probes_flags_entering := -static
probes_flags_hand-over := -static

PROBES_BUILT := $(addprefix $(PROGRAMS)/,entering hand-over unloading)
TEST_PROGRAMS += $(PROBES_BUILT)

$(PROBES_BUILT): $(PROGRAMS)/%: tests/programs/probes/%.c uapi/ringprof.h
	$(call announce,CC)
	$(Q)$(CC) -O2 -D_GNU_SOURCE -I. -Wall -Wextra -pthread -fno-optimize-sibling-calls -Wl,-z,now \
		$(probes_flags_$*) $< -o $@
