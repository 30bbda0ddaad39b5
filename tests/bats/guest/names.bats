#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Names in real recordings. host/names.bats has the kinds of binary and of debug data.

bats_require_minimum_version 1.5.0
load ../host/names

WHOLE='main;exported;nameless;middle_\[i\];inner_\[i\]'

# The container's two programs stay until the rest is done, as its root goes with them.
workload() {
	set -e
	for program in names-contained 'names-generated map'; do
		# shellcheck disable=SC2016,SC2086
		unshare --pid --fork --mount sh -c \
			'mount --bind root root && cd root && pivot_root . old && exec "$@" /done' sh /$program &
	done
	for program in bfd gold lld mold linked stale stripped; do
		"$PROGRAMS/names-$program"
	done
	for mode in memfd reuse dump hostile; do
		"$PROGRAMS/names-generated" $mode
	done
	"$PROGRAMS/names-generated" bpf root/done &
	mount -t overlay -o lowerdir=lower:root overlay merged
	dd if=merged/zeros of=/dev/null bs=1M status=none
	umount merged
	sleep 1
	touch root/done
	wait
}

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	local id
	id=$(build_id "$PROGRAMS/names-contained")
	mkdir -p root/{tmp,old} lower merged
	cp "$PROGRAMS"/names-{contained,generated} root
	install -D "$PROGRAMS/names-contained.debug" "root/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug"
	truncate -s 300M lower/zeros
	[[ ! -d /sys/module/overlay ]] || rmmod overlay

	ringprof record -F 500 -o all.rprof -- bash -c "$(declare -f workload); workload"
	ringprof export -f folded -o all.folded all.rprof
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

teardown() {
	[[ ! ${restriction:-} ]] || echo "$restriction" >/proc/sys/kernel/kptr_restrict
}

# has THREAD PATTERN [FILE]: ten samples or more match.
has() {
	grep -E "^$1;(.*;)?$2 [0-9]+$" "${3:-all.folded}" | awk '{ n += $NF } END { exit n < 10 }' ||
		{ grep "^$1;" "${3:-all.folded}" | awk '$NF > 2' && false; }
}

# lacks THREAD PATTERN [FILE]
lacks() {
	! grep -E "^$1;.*$2" "${3:-all.folded}"
}

@test "names: four linkers give the same stacks" {
	for linker in bfd gold lld mold; do
		has names-$linker "_start;.*;$WHOLE"
	done
}

@test "names: a stripped function next to an exported one shows as an offset" {
	has names-stripped 'main;exported;names-stripped\+0x[0-9a-f]+'
}

@test "names: a debuglink is followed, and a stale one refused" {
	has names-linked "$WHOLE"
	has names-stale 'names-stale\+0x[0-9a-f]+'
	lacks names-stale '(exported|nameless)'
}

@test "names: debug data inside a container's own root" {
	has names-contained "$WHOLE"
}

@test "names: JIT code in a container, under its inner pid, and in a memfd" {
	has map 'main;.*enter;first_\[j\]'
	has memfd 'main;.*enter;first_\[j\]'
}

@test "names: a reused range takes the later name, once its line is whole" {
	has reuse 'second_\[j\]'
	lacks reuse 'sec_\[j\]'
}

@test "names: a jitdump names a reused range by time" {
	has dump 'enter;dumped1_\[j\]'
	has dump 'enter;dumped2_\[j\]'
}

@test "names: a kernel module and a BPF program that were loaded later" {
	has dd 'vfs_read_\[k\];ovl_read_iter_\[k\];.*'
	has bpf 'bpf_prog_[0-9a-f]+_count_down_\[k\]'
}

@test "names: hostile ones stay text, at their true depth" {
	local usual hostile
	usual=$(grep -m1 '^memfd;_start;.*first_\[j\] ' all.folded)
	hostile=$(grep -m1 ';_start;.*evil.*_\[j\] ' all.folded)
	same "${hostile//[^;]/}" "${usual//[^;]/}"
	run -1 env LC_ALL=C grep '[^ -~]' all.folded
	same "$(awk '{ n += $NF } END { print n }' all.folded)" "$(ringprof info --json all.rprof | jq .samples)"
}

@test "names: symbolize names a stripped program, but not from another build" {
	mkdir debug
	cp "$PROGRAMS/names-stale.debug" debug
	cp "$PROGRAMS/names-stripped.debug" debug/any-name
	run -0 ringprof symbolize --debug-dir debug -o named.rprof all.rprof
	[[ $output == *'debug/names-stale.debug: it is from another build'* ]]
	ringprof export -f folded -o named.folded named.rprof
	has names-stripped "$WHOLE" named.folded
	has names-contained "$WHOLE" named.folded
	lacks names-stale exported named.folded
}

@test "names: --symbols table leaves lines to symbolize; kptr_restrict hides or spares names" {
	restriction=$(</proc/sys/kernel/kptr_restrict)
	echo 2 >/proc/sys/kernel/kptr_restrict
	# shellcheck disable=SC2016
	run -0 ringprof record --symbols table -o table.rprof -- \
		sh -c '"$PROGRAMS/names-bfd"; dd if=lower/zeros of=/dev/null bs=1M status=none'
	ringprof export -f folded -o table.folded table.rprof
	has names-bfd 'main;exported;nameless' table.folded
	lacks names-bfd '_\[i\]' table.folded
	if [[ $output == *kptr_restrict* ]]; then
		same "$(grep -c kptr_restrict <<<"${output%%sysctl*}")" 1
		has dd '[^;]*0x[0-9a-f]+_\[k\]' table.folded
	else
		has dd 'vfs_read_\[k\];.*' table.folded
	fi

	ringprof symbolize -o - table.rprof | ringprof export -f folded -o full.folded -
	has names-bfd "$WHOLE" full.folded
}
