# SPDX-License-Identifier: GPL-2.0-only
# Programs that come and go. work-a and work-b differ only in the name of their hot function.

work_flags_a := -DHOT=hot_a
work_flags_b := -DHOT=hot_b
work_flags_a.so := -DHOT=hot_a -shared -fPIC -Wl,-Bsymbolic
work_flags_b.so := -DHOT=hot_b -shared -fPIC -Wl,-Bsymbolic
work_flags_fp := -fno-omit-frame-pointer
# The linker warns of dlopen in a static program, which this one never calls.
work_flags_static := -static 2>/dev/null

WORK_BUILT := $(addprefix $(PROGRAMS)/work-,a b a.so b.so fp static)
TEST_PROGRAMS += $(WORK_BUILT)

$(WORK_BUILT): $(PROGRAMS)/work-%: tests/programs/lifetimes/work.c
	$(call announce,CC)
	$(Q)$(CC) -O2 -D_GNU_SOURCE -Wall -Wextra -pthread -fno-optimize-sibling-calls -Wl,-z,now \
		$(work_flags_$*) $< -o $@
