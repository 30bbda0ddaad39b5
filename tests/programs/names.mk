# SPDX-License-Identifier: GPL-2.0-only
# Programs whose names are known. The host tests build further variants themselves.

NAMES := tests/programs/names
NAMES_SYMBOLS := $(addprefix $(PROGRAMS)/names-symbols,.so -32.so -stripped.so)
NAMES_GO := $(addprefix $(PROGRAMS)/names-go,-stripped -pie -external -lld -32)
TEST_PROGRAMS += $(NAMES_SYMBOLS) $(NAMES_GO)

$(PROGRAMS)/names-symbols-32.so: VARIANT := -m32
$(PROGRAMS)/names-symbols-stripped.so: VARIANT := -s -Wl,--hash-style=sysv
$(NAMES_SYMBOLS): $(NAMES)/symbols.S $(NAMES)/symbols.map
	$(call announce,CC)
	$(Q)gcc -shared -nostdlib -Wl,--build-id,--version-script=$(NAMES)/symbols.map $(VARIANT) \
		$< -o $@

$(PROGRAMS)/names-go-stripped: VARIANT := go build -ldflags='-s -w'
$(PROGRAMS)/names-go-pie: VARIANT := go build -buildmode=pie -ldflags='-w'
$(PROGRAMS)/names-go-external: VARIANT := go build -buildmode=pie -ldflags='-w -linkmode=external'
$(PROGRAMS)/names-go-lld: VARIANT := go build -buildmode=pie \
	-ldflags='-w -linkmode=external -extldflags=-fuse-ld=lld'
$(PROGRAMS)/names-go-32: VARIANT := GOARCH=386 go build -ldflags='-s -w'
$(NAMES_GO): $(NAMES)/sample.go
	$(call announce,GO)
	$(Q)GOCACHE=$(abspath $(BUILD))/go-cache $(VARIANT) -o $@ $<

NAMES_LINKED := $(addprefix $(PROGRAMS)/names-,bfd gold lld mold)
TEST_PROGRAMS += $(NAMES_LINKED) $(PROGRAMS)/names-vdso.so

$(NAMES_LINKED): $(PROGRAMS)/names-%: $(NAMES)/sample.c
	$(call announce,CC)
	$(Q)gcc -O2 -g -fuse-ld=$* -Wl,--build-id $< -o $@

$(PROGRAMS)/names-vdso.so: $(NAMES)/vdso.S
	$(call announce,CC)
	$(Q)gcc -shared -nostdlib -s $< -o $@

# Stripped programs, each with a .debug file. Only `linked` and `stale` have a debuglink.
NAMES_SPLIT := $(addprefix $(PROGRAMS)/names-,linked stale stripped contained)
TEST_PROGRAMS += $(NAMES_SPLIT) $(PROGRAMS)/names-generated

$(PROGRAMS)/names-stripped: VARIANT := -rdynamic -fno-toplevel-reorder
$(PROGRAMS)/names-contained: VARIANT := -static
$(NAMES_SPLIT): $(PROGRAMS)/names-%: $(NAMES)/sample.c
	$(call announce,CC)
	$(Q)gcc -O2 -g -Wl,--build-id $(VARIANT) $< -o $@
	$(Q)objcopy --only-keep-debug $@ $@.debug
	$(Q)objcopy --strip-all $(if $(filter linked stale,$*),--add-gnu-debuglink=$@.debug) $@
	$(Q)$(if $(filter stale,$*),gcc -O2 -g -DBUILD=2 -Xlinker --build-id $< -o $@.debug)

$(PROGRAMS)/names-generated: $(NAMES)/generated.c
	$(call announce,CC)
	$(Q)gcc -O2 -g -static $< -o $@

# Three units that are alike, of which tests damage the second. They lie apart, so that a
# damaged address does not make one cover another.
NAMES_UNITS := $(addprefix $(PROGRAMS)/names-units-,gcc clang dwarf4 packed no-hdr debug-frame)
TEST_PROGRAMS += $(NAMES_UNITS)

$(NAMES_UNITS): VARIANT := gcc
$(PROGRAMS)/names-units-clang: VARIANT := clang -Qunused-arguments
$(PROGRAMS)/names-units-dwarf4: VARIANT := gcc -gdwarf-4
$(PROGRAMS)/names-units-packed: VARIANT := gcc -gz
$(PROGRAMS)/names-units-no-hdr: VARIANT := gcc -Wl,--no-eh-frame-hdr
$(PROGRAMS)/names-units-debug-frame: VARIANT := gcc -fno-asynchronous-unwind-tables
$(NAMES_UNITS): $(NAMES)/unit.c
	$(call announce,CC)
	$(Q)for unit in first second third; do \
		$(VARIANT) -O2 -g -fPIC -falign-functions=1024 -DUNIT=$$unit -c $< -o $@-$$unit.o || exit; done
	$(Q)$(VARIANT) -shared -nostdlib $(addprefix $@-,first.o second.o third.o) -o $@
	$(Q)rm $@-*.o
