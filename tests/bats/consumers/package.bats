#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The Debian packages and `make install`. DKMS, dpkg -i and modprobe run only in a guest.

setup_file() {
	make -s -C "$ROOT" deb
}

# bats test_tags=core
@test "install: a clone gives a program that works once the clone is gone" {
	git -C "$ROOT" rev-parse HEAD || skip "this tree is not a git checkout"
	cd "$BATS_TEST_TMPDIR"
	git clone -q "file://$ROOT" clone
	make -s -j"$(nproc)" -C clone install PREFIX="$PWD/prefix" DKMS=no CFLAGS=-O0
	rm -rf clone

	run "$ROOT/scripts/guest" --work . sh -ec '
		prefix/bin/ringprof record -- sh -c "seq 200000 | sha256sum"
		prefix/bin/ringprof export -o flames.html'
	[ "$status" -eq 0 ]
	prefix/bin/ringprof export -f folded | grep -q '^sha256sum;'
	grep -q '</html>' flames.html
	man -M prefix/share/man ringprof-report | grep -q callers
}

# bats test_tags=core
@test "deb: lintian finds no error" {
	lintian --fail-on error "$ROOT"/build/ringprof_*.deb "$ROOT"/build/ringprof-dkms_*.deb
}

@test "deb and make install: DKMS builds, modprobe loads, and removal leaves nothing" {
	cd "$BATS_TEST_TMPDIR"
	cp "$ROOT"/build/ringprof*.deb "$BATS_TEST_DIRNAME/package-guest.bash" .
	(source "$ROOT/scripts/lib/common.sh" && debian_download dkms)
	cp /var/lib/dpkg/status /etc/debconf.conf .
	mkdir -p tree/build
	cp -r "$ROOT"/{dkms.conf,scripts,uapi} tree
	cp "$ROOT"/build/{ringprof,libringprof-calls.so} tree/build
	(cd "$ROOT" && cp -r --parents userspace/{sdk,doc/man/ringprof-sdk.3} "$OLDPWD/tree")
	# The real module takes minutes to compile under emulation, so only the package does that.
	mkdir tree/module
	echo 'obj-m := ringprof.o' >tree/module/Kbuild
	printf '%s\n' '#include <linux/module.h>' 'MODULE_LICENSE("GPL");' >tree/module/ringprof.c
	for kernel in 6.1 6.12; do
		folder=$("$ROOT/scripts/kernel" $kernel)
		tar -C "$folder" -cf $kernel.tar --exclude='usr/lib/modules/*/kernel/*' usr
		cp "$folder/release" $kernel.release
		echo "$folder" >>origins
	done

	"$ROOT/scripts/guest" -k 6.1 --no-module --memory 3G --cpus 1 --timeout 2200 --work . \
		bash package-guest.bash
}
