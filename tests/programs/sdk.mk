# SPDX-License-Identifier: GPL-2.0-only
# Programs that use the SDK, and those whose calls are traced. Each is built as strictly as a user's.

SDK_FLAGS := -O2 -g -Wall -Wextra -Wpedantic -Wshadow -Werror -Iuserspace/sdk -pthread \
	-fno-optimize-sibling-calls
sdk_build_server := $(CC) -D_GNU_SOURCE
sdk_build_speak := $(CC) -D_GNU_SOURCE
sdk_build_mishaps := $(CC) -D_GNU_SOURCE -finstrument-functions
sdk_build_plugin.so := $(CC) -std=c99 -shared -fPIC
sdk_build_scopes := $(CXX) -std=c++11
sdk_build_counted := $(CC) -finstrument-functions
sdk_build_counted-gprof := $(CC) -pg
sdk_build_tangled := $(CXX) -finstrument-functions
sdk_build_tangled-clang := clang++ -finstrument-functions
sdk_flags_counted-gprof := -O0
sdk_flags_tangled := -foptimize-sibling-calls

SDK_BUILT := $(addprefix $(PROGRAMS)/sdk-,server speak plugin.so scopes counted counted-gprof \
	tangled tangled-clang mishaps)
TEST_PROGRAMS += $(SDK_BUILT)

$(PROGRAMS)/sdk-server: tests/programs/sdk/server.c
$(PROGRAMS)/sdk-speak: tests/programs/sdk/speak.c
$(PROGRAMS)/sdk-mishaps: tests/programs/sdk/mishaps.c
$(PROGRAMS)/sdk-plugin.so: tests/programs/sdk/plugin.c
$(PROGRAMS)/sdk-scopes: tests/programs/sdk/scopes.cc
$(PROGRAMS)/sdk-counted $(PROGRAMS)/sdk-counted-gprof: tests/programs/sdk/counted.c
$(PROGRAMS)/sdk-tangled $(PROGRAMS)/sdk-tangled-clang: tests/programs/sdk/tangled.cc

$(SDK_BUILT): $(PROGRAMS)/sdk-%: $(SDK_HEADERS) tests/programs/sdk/burn.h
	$(call announce,CC)
	$(Q)$(sdk_build_$*) $(SDK_FLAGS) $(sdk_flags_$*) $(filter %.c %.cc,$^) -o $@
