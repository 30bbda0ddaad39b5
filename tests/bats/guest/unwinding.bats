#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Programs with known stacks, through the module. Each names its thread "=CASE" while it works.

load ../await

START='_start;__libc_start_main[^;]*;[^;]+;main'
THREAD='([^;]*clone[^;]*|thread_start);[^;]+'
CHAIN='outer;middle;hot'
CUT='\[truncated\]'
OFFSET='[^;]+\+0x[0-9a-f]+'
on_x86 && LINKED=(plain now ibt lld lld-ibt mold) || LINKED=(plain now signed)

# or_whole FRAMES: on arm64 the C library keeps frame pointers, whose links may bring the rest.
or_whole() {
	on_x86 && echo "$CUT" || echo "($CUT|$START$1)"
}

# cases VARIANT CASE...: the thread is named for the case, or for the variant if there is one case.
cases() {
	if (($# == 2)); then
		LABEL=${LABEL:-$1} "$PROGRAMS/stacks-$1" 15 "$2"
	else
		"$PROGRAMS/stacks-$1" 15 "${@:2}"
	fi
}

copied_cases() {
	cases plain outer big_frame untouched huge_frame deep too_deep last_call signalled \
		first_fault alternate fiber zero_fiber realign prologues callback long_jump vforks \
		thread vdso system_call rbx_frame r12_frame asm_framed asm_caller asm_opaque planted jit
	for variant in "${LINKED[@]}"; do
		LABEL=plt-$variant cases "$variant" plt
	done
	for variant in static static-pie no-hdr no-sections debug-frame debug-file no-cfi; do
		cases "$variant" outer
	done
	if [[ $HOSTTYPE == x86_64 ]]; then
		cases musl outer
		cases 32 outer
		for name in vdso signalled thread system_call; do
			LABEL=32-$name cases 32 "$name"
		done
		"$PROGRAMS/stacks-rust"
	fi
	LABEL=asm_leaf cases fp asm_leaf
	cases throw throws
	# Last, as its many addresses put the reader behind, and a short program could be long gone.
	"$PROGRAMS/stacks-go" go
}

script_cases() {
	cd /tmp && node --perf-basic-prof "$ROOT/tests/programs/unwinding/stacks.js"
}

linked_cases() {
	cases fp outer deep big_frame realign realign_top thread vdso system_call asm_leaf rbp_data
	cases fp-no-cfi outer
	cases now big_frame
}

# record NAME OPTION...: runs NAME_cases. Leaves NAME.folded, and in NAME/ a file for each named
# thread, of its user stacks but for those that rename it. A long run of one frame reads "name*N".
record() {
	local name=$BATS_FILE_TMPDIR/$1
	mkdir "$name"
	ringprof record --source module --buffer 32M --symbols table -o "$name.rprof" "${@:2}" -- \
		bash -ec "$(declare -p LINKED; declare -f cases "$1_cases"); $1_cases"
	ringprof export -f folded "$name.rprof" >"$name.folded"
	grep -E '^(=|go-runtime;)' "$name.folded" | awk -F';' -v folder="$name" '!/prctl/ {
		sub(/ [0-9]+$/, ""); sub(/;[^;]*_\[k\].*/, "")
		stack = ""
		for (i = 2; i <= NF; i += run) {
			for (run = 1; i + run <= NF && $(i + run) == $i;) run++
			if (run < 100) run = 1
			stack = stack (i > 2 ? ";" : "") $i (run > 1 ? "*" run : "")
		}
		print stack >(folder "/" $1)
	}'
}

setup_file() {
	echo 2 >/proc/sys/kernel/randomize_va_space
	# A real-time kernel's own cap is lower than the largest of these stacks.
	local cap=/sys/module/ringprof/parameters/max_copy_kb
	cp $cap "$BATS_FILE_TMPDIR/cap"
	echo 1024 >$cap
	record copied -F 1000
	echo 0 >/proc/sys/kernel/randomize_va_space
}

teardown_file() {
	cat "$BATS_FILE_TMPDIR/cap" >/sys/module/ringprof/parameters/max_copy_kb
}

setup() {
	cd "$BATS_FILE_TMPDIR/copied" || return
}

# The first test that needs this recording makes it.
enter_linked() {
	[[ -d ../linked ]] || record linked -F 1000 --unwind fp
	cd ../linked || return
}

# expect CASE PATTERN: there are stacks, and the pattern matches the whole of each.
expect() {
	local status=0
	grep -Evx "$2" "=$1" || status=$?
	((status == 1))
}

# expect_some CASE PATTERN: the pattern matches the whole of a stack.
expect_some() {
	grep -Eqx "$2" "=$1" || { head -20 "=$1" && return 1; }
}

# bats test_tags=core
@test "large frames, untouched pages and thousands of frames are whole" {
	expect outer "$START;$CHAIN"
	expect big_frame "$START;big_frame;$CHAIN"
	expect untouched "$START;untouched;$CHAIN"
	expect deep "$START;deep;down\*3000;$CHAIN"
}

# bats test_tags=core
@test "past the limits, the inner frames stand under [truncated], and info says why" {
	expect huge_frame "$(or_whole);huge_frame;$CHAIN"
	expect too_deep "$CUT;down\*4093;$CHAIN"
	ringprof info --json "$BATS_FILE_TMPDIR/copied.rprof" >../info.json
	jq -e '.truncated | [.depth, ."other-stack", ."no-cfi"] | all(. > 0)' ../info.json
	! on_x86 || jq -e '.truncated."stack-size" > 0' ../info.json
}

@test "a call as a function's last instruction" {
	expect last_call "$START;last_call;ends_in_call;never_returns"
}

# bats test_tags=core
@test "signal handlers, also for a fault on a function's first instruction" {
	expect signalled "$START;signalled;([^;]+;)+handler;$CHAIN"
	expect first_fault "$START;first_fault;faults_at_once;[^;]+;handler;$CHAIN"
}

# bats test_tags=core
@test "alternate signal stacks and fibers end at their entry" {
	expect alternate "$(or_whole ';alternate;raise');[^;]+;[^;]+;handler;$CHAIN"
	expect fiber "(__start_?context|libc$OFFSET);fiber_entry;$CHAIN"
	expect zero_fiber "on_stack;$CHAIN"
	expect planted "bare_planter;$CHAIN"
}

@test "prologues, realigned stacks and a frame address in any register" {
	expect prologues "$START;prologues(;saves_registers(;small_leaf)?)?"
	expect realign "$START;realign;realigned;$CHAIN"
	expect rbx_frame "$START;rbx_frame;frame_in_rbx;$CHAIN"
	expect r12_frame "$START;r12_frame;frame_in_r12;$CHAIN"
}

# bats test_tags=core
@test "threads, callbacks, system calls, vfork and longjmp" {
	expect thread "$THREAD;worker;$CHAIN"
	expect callback "$START;callback;([^;]+;)+compare;$CHAIN"
	expect system_call "$START;system_call(;.+)?"
	# On arm64 the CFI of the jump itself leads into the jump buffer, whose addresses are scrambled.
	expect long_jump "$START;long_jump(;.+)?$(on_x86 || echo "|$CUT;__longjmp")"
	# A child that has let go of its memory has no user stack.
	expect vforks "($START;vforks(;.+)?)?"
	expect_some vforks "$START;vforks;[^;]*vfork"
}

@test "a C++ throw" {
	expect throw "$START;throws(;.+)?|$CUT(;[^;]+){1,4}"
	expect_some throw "$START;throws;catcher;cleans_up;thrower;__cxa_throw;_Unwind_Raise.*"
}

@test "the vdso and every kind of PLT" {
	expect vdso "$START;vdso(;.+)?"
	expect_some vdso "$START;vdso;[^;]*clock_gettime[^;]*;.+"
	for variant in "${LINKED[@]}"; do
		expect "plt-$variant" "$START;plt(;.+)?"
	done
	# The emulator seldom interrupts so short a stub on arm64: arm64/machine.bats runs it for longer.
	! on_x86 || grep -q ';plt;abs@plt$' ./=plt-*
}

@test "CFI is found wherever it lives" {
	for variant in static static-pie no-hdr debug-frame debug-file; do
		expect "$variant" "$START;$CHAIN"
	done
	expect no-sections "$OFFSET;__libc_start_main[^;]*;[^;]+(;$OFFSET){4}"
}

@test "without CFI, the instructions give the callers, or the inner frames stand under [truncated]" {
	expect no-cfi "$START;$CHAIN"
	! on_x86 || expect musl "_start[^;]*;([^;]+;)*main;$CHAIN"
	expect asm_caller "$START;asm_caller;bare_caller;$CHAIN"
	expect asm_leaf "$START;asm_leaf(;bare_leaf)?"
	expect asm_opaque "$CUT;bare_opaque;$CHAIN"
	expect asm_framed "$START;asm_framed;bare_framed;$CHAIN"
}

# bats test_tags=core
@test "32-bit programs" {
	needs_x86 "32-bit programs"
	expect 32 "$START;$CHAIN"
	expect 32-vdso "$START;vdso(;.+)?"
	expect_some 32-vdso "$START;vdso;.*;__vdso_clock_gettime.*"
	expect 32-system_call "$START;system_call(;.+)?"
	expect 32-signalled "$START;signalled;([^;]+;)+handler;$CHAIN"
	expect 32-thread "[^;[]+;[^;]+;worker;$CHAIN"
}

@test "the 32-bit vdso of a program that is gone before the reader looks" {
	needs_x86 "32-bit programs"
	cd "$BATS_TEST_TMPDIR"
	# shellcheck disable=SC2016
	ringprof record --source module --symbols table -o gone.rprof -- \
		bash -c 'await test -s gone.rprof
		kill -STOP $PPID; "$0" 30 vdso; kill -CONT $PPID' "$PROGRAMS/stacks-32"
	ringprof export -f folded gone.rprof | grep -E "^=vdso;$START;vdso;.*;__vdso_clock_gettime"
}

@test "stripped Go is whole, and its runtime's stack switches give no junk" {
	local roots root='runtime.goexit;runtime.main'
	# Before 1.21, Go on arm64 leaves some frame pointers behind when it moves a stack.
	on_x86 || root="($root|$CUT)"
	expect_some go "$root;main.main;main.down\*200;main.outer;main.hot"
	on_x86 || grep -q '^runtime.goexit;main.churn' go-runtime
	roots=$(grep -h ';' ./=go go-runtime | cut -d';' -f1 | sort -u)
	echo "$roots"
	run grep -Ev "^(runtime\.(goexit|mstart|mcall|morestack|rt0_go)|$CUT)$" <<<"$roots"
	[ "$status" -eq 1 ]
}

# bats test_tags=core
@test "a return from a signal is not named for the function after its trampoline" {
	on_x86 && local call=__x64_sys_rt_sigreturn name=__restore_rt
	on_x86 || local call=__arm64_sys_rt_sigreturn name=__kernel_rt_sigreturn
	cd "$BATS_TEST_TMPDIR"
	ringprof record --source module --symbols table --buffer 4M -F 0 -e "kprobe:$call" -- \
		bash -c 'trap : USR1; kill -USR1 $$'
	ringprof report --user-only --json | jq -r '.rows[] | select(.self > 0).function' | tee names
	[[ $(<names) == "$name" || $(<names) == libc.so.6+0x* ]]
}

# bats test_tags=core
@test "a new thread of Go's does not have its parent's caller" {
	cd "$BATS_TEST_TMPDIR"
	ringprof record --source module --symbols table --buffer 4M -F 0 -e kprobe:schedule_tail -- \
		"$PROGRAMS/stacks-go" go
	ringprof export -f folded --user-only --focus '^runtime\.clone$' | cut -d';' -f2- | sed 's/ [0-9]*$//' | sort -u >roots
	cat roots
	[[ $(<roots) == runtime.clone ]]
}

@test "generated code that keeps a frame pointer, called from code that does not" {
	if ! on_x86; then
		# Only its code tells the size of its frame there, and the program may be gone by then.
		expect jit "$(or_whole);jit;[^;]+;$CHAIN"
		return
	fi
	expect jit "$START;jit;[^;]+;$CHAIN"
	record script -F 200
	cd ../script
	expect_some node "_start;.*;node::Start[^;]*;.*;hot_\[j\](;.+)?"
}

@test "Rust" {
	needs_x86 "Rust programs"
	expect rust "$THREAD;.*;stacks::outer(;.+)?"
	expect_some rust ".*;stacks::outer;stacks::hot"
}

# bats test_tags=core
@test "a task in exit or in exec has only a kernel stack" {
	local folded=$BATS_FILE_TMPDIR/copied.folded
	grep -E ';(do_exit_.*;exit_mmap|load_elf_binary)_\[k\]' "$folded" | grep -Ec '^[^;]+(;[^;]+_\[k\])+ '
	run grep -E '^[^;]+;[^;]*[^]];.*;(do_exit_.*;exit_mmap|load_elf_binary)_\[k\]' "$folded"
	[ "$status" -eq 1 ]
}

@test "--unwind fp: a program with frame pointers is whole" {
	enter_linked
	expect outer "$START;$CHAIN"
	expect deep "$START;deep;down\*3000;$CHAIN"
	expect big_frame "$START;big_frame;$CHAIN"
	expect realign "$START;realign;realigned;$CHAIN"
	expect realign_top "$THREAD;realigned_worker;$CHAIN"
	expect thread "$THREAD;worker;$CHAIN"
	expect vdso "$START;vdso(;.+)?"
	expect system_call "$START;system_call(;.+)?"
	expect asm_leaf "$START;asm_leaf(;bare_leaf)?"
	expect fp-no-cfi "$START;$CHAIN"
}

@test "--unwind fp: stops where rbp holds data" {
	enter_linked
	expect rbp_data "$CUT;fp_as_data;$CHAIN"
	expect now "$(or_whole);big_frame;$CHAIN"
}
