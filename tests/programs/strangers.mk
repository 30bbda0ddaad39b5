# SPDX-License-Identifier: GPL-2.0-only
# Programs that a recorder must not trust, and labels that longjmp leaves.

TEST_PROGRAMS += $(addprefix $(PROGRAMS)/,sdk-stranger sdk-jumps sdk-jumps-clang watch-parsing.so)

$(PROGRAMS)/sdk-stranger $(PROGRAMS)/sdk-jumps: $(PROGRAMS)/sdk-%: tests/programs/sdk/%.c \
		tests/programs/sdk/burn.h $(SDK_HEADERS)
	$(call announce,CC)
	$(Q)$(CC) -D_GNU_SOURCE $(SDK_FLAGS) -Wvla $< -o $@

$(PROGRAMS)/sdk-jumps-clang: tests/programs/sdk/jumps.c tests/programs/sdk/burn.h $(SDK_HEADERS)
	$(call announce,CC)
	$(Q)clang++ -x c++ $(SDK_FLAGS) -Wvla -Wno-unknown-attributes $< -o $@

$(PROGRAMS)/watch-parsing.so: tests/programs/watch_parsing.c
	$(call announce,CC)
	$(Q)$(CC) -O2 -D_GNU_SOURCE -Wall -Wextra -shared -fPIC $< -o $@
