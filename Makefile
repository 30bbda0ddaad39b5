# SPDX-License-Identifier: GPL-2.0-only
# `make help` lists the targets.

VERSION := $(shell sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' dkms.conf)
BUILD := build
PROGRAMS := $(BUILD)/programs
TOOLS := $(BUILD)/tools
KDIR ?= /lib/modules/$(shell uname -r)/build

# CPPFLAGS, CFLAGS and LDFLAGS are the user's; what the code needs is kept apart from them.
CFLAGS ?= -O2 -g
STATIC_FLAGS ?= -static-pie
STRIP ?= strip
SOURCE_FLAGS := -std=c11 -D_GNU_SOURCE -DRINGPROF_VERSION='"$(VERSION)"' -Iuserspace -I. \
	-Iuserspace/sdk -I$(BUILD)/generated -Wall -Wextra
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
LINK_LIBRARIES = -Wl,--as-needed $(LIBRARIES)
# Tests have libdw as an oracle.
$(BUILD)/unit/% $(TOOLS)/%: LIBRARIES += -ldw

# This sets LIBRARIES, LEFT_OUT and MACHINE. Some goals must work before any library is installed.
FOUND := $(BUILD)/generated/libraries.mk
SUITES := test test-ci test-all lint
ifneq ($(filter-out $(SUITES) module static arm64 install-sdk uninstall deb rpm clean help demo bench kunit \
	fuzz,$(or $(MAKECMDGOALS),all)),)
include $(FOUND)
endif

# Where a library is left out, without_LIBRARY.c stands in for the files that need it.
NEEDS_zydis := $(addprefix %/x86_64/,disassemble.c effect.c follow_code.c go_layout.c scan_code.c)
NEEDS_ncurses := %/report/screen.c %/report/top.c
UNUSED := $(foreach library,zydis ncurses, \
	$(if $(filter $(library),$(LEFT_OUT)),$(NEEDS_$(library)),%/without_$(library).c))
SOURCES := $(filter-out userspace/sdk/% userspace/doc/% $(UNUSED), \
	$(wildcard userspace/*/*.c userspace/runtimes/*/*.c userspace/arch/$(MACHINE)/*.c))
SDK_HEADERS := $(wildcard userspace/sdk/ringprof/*.h)
PRELOADED := $(BUILD)/libringprof-calls.so $(BUILD)/libringprof-heap.so
LIBRARY_SOURCES := $(filter-out userspace/cli/main.c,$(SOURCES))
UNIT_SOURCES := $(filter-out tests/unit/check.c,$(wildcard tests/unit/*.c))
TOOL_SOURCES := $(wildcard tests/tools/*.c)
UNIT_TESTS := $(UNIT_SOURCES:tests/unit/%.c=$(BUILD)/unit/%)
TEST_TOOLS := $(TOOL_SOURCES:tests/tools/%.c=$(TOOLS)/%)
TEST_PROGRAMS :=
FLAVOURS := obj sanitized fuzzed

# Commands are abbreviated unless V=1.
Q := $(if $(V),,@)
SILENT := $(findstring s,$(firstword -$(MAKEFLAGS)))
announce = @$(if $(V)$(SILENT),,printf '  %-4s %s\n' $(1) $@;) mkdir -p $(@D)

MAKEFLAGS += --no-builtin-rules
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all static arm64 module programs unit-tests objects source-flags test test-ci test-all lint suites demo bench \
	stress kunit fuzz install install-sdk uninstall deb rpm clean help FORCE

# The man pages come from running the program, which a cross-build cannot.
all: $(BUILD)/ringprof $(PRELOADED) $(if $(CROSS_COMPILE),,$(BUILD)/man/ringprof.1) ## build build/ringprof, its libraries and its man pages

static: ## build build/ringprof-static, which needs no library where it runs
	$(Q)$(MAKE) --no-print-directory BUILD=$(BUILD)/static CFLAGS='$(CFLAGS) -fPIE' \
		LDFLAGS='$(LDFLAGS) $(STATIC_FLAGS) -L$(BUILD)/zydis' $(BUILD)/static/ringprof
	$(Q)$(STRIP) --strip-debug -o $(BUILD)/ringprof-static $(BUILD)/static/ringprof

arm64: ## cross-build ringprof and the programs that tests run, for arm64 guests, in build/arm64
	$(Q)scripts/kernel --run 6.12-arm64 $(MAKE) --no-print-directory BUILD=$(BUILD)/arm64 \
		CC=aarch64-linux-gnu-gcc-12 CXX=aarch64-linux-gnu-g++-12 $(or $(GOALS),programs)

module: ## build module/ringprof.ko for the headers in KDIR (default: the running kernel's)
	$(Q)scripts/build-module $(KDIR) $(BUILD)/module/custom
	$(Q)cp $(BUILD)/module/custom/module/ringprof.ko module/ringprof.ko

install: all ## install under PREFIX (/usr/local) and DESTDIR, and register the module with DKMS
	$(Q)scripts/install

install-sdk: ## install only the SDK's headers and ringprof.pc, which need no build
	$(Q)scripts/install --sdk

uninstall: ## remove what install put there
	$(Q)scripts/install --remove

deb: ## build the Debian packages ringprof and ringprof-dkms in build/
	$(Q)scripts/deb

rpm: ## build the RPM packages ringprof and ringprof-dkms in build/
	$(Q)scripts/rpm

clean: ## remove what was built; downloaded kernels stay in the cache
	rm -rf $(BUILD) module/ringprof.ko

help:
	@sed -n 's/^\([a-z%-]*\):.* ## \(.*\)/\1|\2/p' $(MAKEFILE_LIST) | \
		awk -F'|' '{ printf "  make %-12s %s\n", $$1, $$2 }'

# The program

# A library that was left out is looked for each time, since it may have been installed since.
$(FOUND): scripts/find-libraries $(if $(MAKE_RESTARTS),,$(if $(LEFT_OUT)$(WITHOUT),FORCE))
	$(Q)WITHOUT='$(WITHOUT)' $< $(@D) $(CC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS)

$(BUILD)/obj/%.o: %.c dkms.conf
	$(call announce,CC)
	$(Q)$(CC) $(SOURCE_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/ringprof: $(SOURCES:%.c=$(BUILD)/obj/%.o)
	$(call announce,LD)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LINK_LIBRARIES) -o $@

# These go into other programs: they must not trace themselves, nor allocate to reach their variables.
$(PRELOADED): $(BUILD)/libringprof-%.so: userspace/sdk/%.c userspace/sdk/heap.h $(SDK_HEADERS)
	$(call announce,CC)
	$(Q)$(CC) $(SOURCE_FLAGS) $(CPPFLAGS) \
		$(filter-out -finstrument-functions -fsanitize=%,$(CFLAGS) $(LDFLAGS)) -shared -fPIC \
		-fvisibility=hidden -ftls-model=initial-exec -Wl,-z,now,-z,nodelete,-z,separate-code \
		-pthread $< -Wl,--as-needed -ldl -o $@

# The same run writes each command's page.
$(BUILD)/man/ringprof.1: $(BUILD)/ringprof scripts/man-pages scripts/lib/man-page.awk
	$(call announce,GEN)
	$(Q)scripts/man-pages $< $(@D)

# The compiler's dependency files leave out what .incbin embeds.
EXPORT_OBJECTS := $(patsubst %.c,%.o,$(wildcard userspace/export/*.c))
$(foreach flavour,$(FLAVOURS),$(EXPORT_OBJECTS:%=$(BUILD)/$(flavour)/%)): \
	$(wildcard userspace/export/flamegraph/*)

# The names of system calls, by number, from the kernel's headers.
SYSCALL_NAMES := $(BUILD)/generated/syscall_names_64.h $(BUILD)/generated/syscall_names_32.h
$(FLAVOURS:%=$(BUILD)/%/userspace/arch/syscall_signatures.o) source-flags: $(SYSCALL_NAMES)

$(BUILD)/generated/syscall_names_%.h:
	$(call announce,GEN)
	$(Q)scripts/syscall-names $(MACHINE) $* $(CC) $(CPPFLAGS) >$@

$(FLAVOURS:%=$(BUILD)/%/userspace/events/syscall_table.o) source-flags: $(BUILD)/generated/error_names.h

$(BUILD)/generated/error_names.h:
	$(call announce,GEN)
	$(Q)$(CC) $(CPPFLAGS) -E -dM -include asm/errno.h -x c /dev/null | \
		sed -n 's/^#define \(E[A-Z0-9]*\) \([0-9]*\)$$/[\2] = "\1",/p' | LC_ALL=C sort >$@
	$(Q)test -s $@

# What the tests run

$(BUILD)/sanitized/%.o: %.c dkms.conf
	$(call announce,CC)
	$(Q)$(CC) $(SOURCE_FLAGS) $(CPPFLAGS) $(SANITIZE) -MMD -MP -c $< -o $@

$(foreach flavour,$(FLAVOURS),$(BUILD)/$(flavour)/userspace.a): $(BUILD)/%/userspace.a: \
		$(addprefix $(BUILD)/%/,$(LIBRARY_SOURCES:.c=.o))
	$(call announce,AR)
	$(Q)rm -f $@ && $(AR) qcsT $@ $^

$(BUILD)/unit/%: $(BUILD)/sanitized/tests/unit/%.o $(BUILD)/sanitized/tests/unit/check.o \
		$(BUILD)/sanitized/userspace.a
	$(call announce,LD)
	$(Q)$(CC) $(SANITIZE) $(LDFLAGS) $^ $(LINK_LIBRARIES) -o $@

$(TOOLS)/%: $(BUILD)/obj/tests/tools/%.o $(BUILD)/obj/userspace.a
	$(call announce,LD)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LINK_LIBRARIES) -o $@

# Each fragment builds into $(PROGRAMS) and appends its targets to TEST_PROGRAMS.
include $(wildcard tests/programs/*.mk)

# For arm64 there is only gcc, with its own linker, and Go without C.
ifeq ($(MACHINE),arm64)
TEST_PROGRAMS := $(PROGRAMS)/stacks-signed $(filter-out $(PROGRAMS)/names-% \
	$(addprefix %-,32 clang ibt lld mold musl rust switches),$(TEST_PROGRAMS))
TEST_TOOLS := $(TOOLS)/stress_readers $(TOOLS)/unwind_step
endif

$(TEST_PROGRAMS): | $(PROGRAMS)
$(PROGRAMS):
	$(Q)mkdir -p $@

programs: all $(TEST_PROGRAMS) $(TEST_TOOLS) ## build the programs and tools that tests run

unit-tests: $(UNIT_TESTS)

# For scripts/lint

objects: $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard tests/unit/*.c) $(TOOL_SOURCES))

source-flags:
	$(info $(SOURCE_FLAGS))

# Running suites. Those that are asked for together share one run, and one line of totals.

test: suites ## run unit and host tests, guest tests on Linux 6.12, and their core on 6.1
test-ci: suites ## add the core on more kernels, viewers, stress on one kernel, and fuzzing
test-all: suites ## run every test on every kernel, with stress, KUnit and fuzzing
lint: suites ## run the static checks

suites:
	$(Q)scripts/test $(filter $(SUITES),$(MAKECMDGOALS)) 2>&1

demo: ## record real programs in a guest and show the result
	$(Q)scripts/demo

bench: ## measure speed, size and memory beside perf and samply; ROWS="varied mixed" picks rows
	$(Q)scripts/bench $(ROWS)

# What a guest needs, and which kernel it runs.
GUEST_KERNEL := $(or $(KERNEL),6.12)$(if $(filter arm64,$(ARCH)),-arm64)
GUEST_PROGRAMS := $(if $(filter %-arm64,$(GUEST_KERNEL)),arm64,programs)
STRESS_SECONDS ?= 12
SEED ?= 1

stress: $(GUEST_PROGRAMS) ## strain the module in a guest; KERNEL=, STRESS_SECONDS=, SEED= and PARALLEL=1 vary it
	$(Q)scripts/guest -k $(GUEST_KERNEL) --memory 1536 $(if $(PARALLEL),--parallel) \
		--timeout $$((900 + 5 * $(STRESS_SECONDS))) tests/stress/run $(STRESS_SECONDS) $(SEED)

kunit: ## run the module's unit tests on the debug kernel
	$(Q)tests/kunit/run

# Fuzzing

FUZZ_FLAGS := -O1 -gline-tables-only -fsanitize=address,undefined -fno-sanitize-recover=all
FUZZERS := $(patsubst tests/fuzz/%.c,$(BUILD)/fuzz/%,$(wildcard tests/fuzz/*.c))

$(BUILD)/fuzzed/%.o: %.c dkms.conf
	$(call announce,CC)
	$(Q)clang $(SOURCE_FLAGS) -w $(FUZZ_FLAGS) -fsanitize=fuzzer-no-link -MMD -MP -c $< -o $@

$(BUILD)/fuzz/%: $(BUILD)/fuzzed/tests/fuzz/%.o $(BUILD)/fuzzed/userspace.a
	$(call announce,LD)
	$(Q)clang $(FUZZ_FLAGS) -fsanitize=fuzzer $(LDFLAGS) $^ $(LINK_LIBRARIES) -o $@

fuzz: ## fuzz each parser briefly; FUZZ_RUNS= inputs each, and SEED= picks them
	$(Q)scripts/setup fuzz
	$(Q)$(MAKE) -s -j$$(nproc) $(FUZZERS) $(TOOLS)/make_profile
	$(Q)tests/fuzz/run $(or $(FUZZ_RUNS),5000) $(SEED) $(FUZZERS)

# Running one test file

BATS_FILTER := $(if $(ONLY),--filter '$(ONLY)')
TEST_ENVIRONMENT := ROOT='$(CURDIR)' PROGRAMS='$(abspath $(PROGRAMS))' \
	TOOLS='$(abspath $(TOOLS))' PATH='$(abspath $(BUILD))':"$$PATH"

unit-%: $(BUILD)/unit/% FORCE ## run tests/unit/%.c; ONLY=TEXT picks tests by name
	$(Q)$(TEST_ENVIRONMENT) $< $(ONLY)

host-%: programs ## run tests/bats/host/%.bats
	$(Q)$(TEST_ENVIRONMENT) bats $(BATS_FILTER) tests/bats/host/$*.bats

consumers-%: programs ## run tests/bats/consumers/%.bats
	$(Q)$(TEST_ENVIRONMENT) bats $(BATS_FILTER) tests/bats/consumers/$*.bats

guest-%: $(GUEST_PROGRAMS) ## run tests/bats/guest/%.bats in a guest; KERNEL=6.1 picks its kernel
	$(Q)scripts/guest -k $(GUEST_KERNEL) \
		scripts/lib/guest-bats $(BATS_FILTER) tests/bats/guest/$*.bats

icount-%: $(GUEST_PROGRAMS) ## run tests/bats/icount/%.bats in a guest whose clock counts instructions
	$(Q)scripts/guest -k $(GUEST_KERNEL) --icount \
		scripts/lib/guest-bats $(BATS_FILTER) tests/bats/icount/$*.bats

parallel-%: $(GUEST_PROGRAMS) ## run tests/bats/parallel/%.bats in a guest whose four CPUs run at once
	$(Q)scripts/guest -k $(GUEST_KERNEL) --parallel \
		scripts/lib/guest-bats $(BATS_FILTER) tests/bats/parallel/$*.bats

-include $(wildcard $(foreach flavour,$(FLAVOURS),$(addprefix $(BUILD)/$(flavour)/, \
	*/*/*.d userspace/*/*/*.d)))
