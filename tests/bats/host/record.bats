#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The record command, through perf events. Nothing here lets it load the module.
# shellcheck disable=SC2154 # start_waiting sets $waiter

bats_require_minimum_version 1.5.0
load ../always
load ../work
load perf

setup_file() {
	probe_perf
}

setup() {
	needs_perf
	cd "$BATS_TEST_TMPDIR" || return
	work=$PROGRAMS/work-a
	perf=(ringprof record --source perf --symbols table)
}

teardown() {
	[[ -z ${bystander:-} ]] || kill "$bystander"
	[[ -z ${cgroup:-} ]] || rmdir "$cgroup/cart" "$cgroup"
	[[ -z ${open_folder:-} ]] || rm -rf "$open_folder"
}

record() {
	"${perf[@]}" -o "$1.rprof" "${@:2}"
	read_back "$1"
}

# record_waiter NAME: attaches to the process that start_waiting began, and lets it work.
record_waiter() {
	"${perf[@]}" -o "$1.rprof" -p "$waiter" 3>&- &
	recorder=$! await test -e "$1.rprof"
	echo >go
	wait $!
	read_back "$1"
}

start_bystander() {
	"$work" spin bystander 60000 3>&- &
	bystander=$!
}

needs_root() {
	((EUID == 0)) || skip "needs root"
}

needs_whole_system() {
	run "${perf[@]}" -a -F 0 -o /dev/null -- true
	[[ $output != *'whole system with perf events: Permission denied'* ]] ||
		skip "this user may not record the whole system"
}

# Moves to a folder that any user can reach, and sets $as_user to what runs a command without root.
leave_root() {
	(($(</proc/sys/kernel/perf_event_paranoid) <= 2)) || skip "perf_event_paranoid is above 2"
	open_folder=$(mktemp -d /tmp/ringprof-test-XXXXXX)
	chmod 777 "$open_folder"
	cd "$open_folder" || return
	install -m 755 "$(command -v ringprof)" "$work" .
	as_user=(env)
	((EUID)) || as_user=(setpriv --reuid 65534 --regid 65534 --clear-groups)
}

# refused STATUS CAUSE REMEDY COMMAND...: and the last profile is as it was.
refused() {
	echo last >profile.rprof
	run "-$1" "${@:4}"
	[[ ${lines[0]} == ringprof*$2* && $output == *$3* ]]
	[[ $(<profile.rprof) == last && ! -e profile.rprof.old && -z $(compgen -G '.ringprof-*') ]]
}

@test "a command is recorded with its descendants, and nothing else" {
	start_bystander
	record own -- sh -c "$work spin plain 60; $work forked fork 60; $work orphan orphan 60 | cat
		$work leader_exits thread 60; $work exec_in_thread first 60 $PROGRAMS/work-b spin second 60"
	expect_stacks own plain "$MAIN;spin;outer;hot_a"
	expect_stacks own fork "$MAIN;forked;outer;hot_a"
	expect_stacks own orphan "$MAIN;orphan;outer;hot_a"
	expect_stacks own thread '[^;[]+;[^;]+;survivor;spin;outer;hot_a'
	expect_stacks own second "$MAIN;spin;outer;hot_b"
	[[ $(samples own '^=bystander') == 0 ]]
	grep '"source": "perf"' own.json
}

@test "a sample in the kernel has kernel frames under its user frames" {
	needs_whole_system
	grep -qm1 '^f' /proc/kallsyms || skip "kernel addresses are hidden"
	record kernel -- dd if=/dev/urandom of=/dev/null bs=1M count=40
	(($(samples kernel '^dd;.*read;.*;vfs_read_\[k\];') * 2 > $(samples kernel .)))
}

@test "--unwind fp gives whole stacks, and none gives no user stacks" {
	record fp --unwind fp -- "$PROGRAMS/work-fp" spin fp 60
	expect_stacks fp fp "$MAIN;spin;outer;hot"
	record none --unwind none -- "$work" spin none 60
	(($(samples none '^=none') >= 20 && $(field none user_stacks) == 0))
}

@test "a stack that outgrows the copy is marked, with the right reason" {
	printf '%s\n' '#include <string.h>' '#include <time.h>' \
		'int main(void) { char b[99999]; while (clock() < 60000) explicit_bzero(b, sizeof b); }' |
		cc -O2 -x c -o big -
	record big -- ./big
	(($(samples big '^big;\[truncated\];main') >= 20))
	ringprof info big.rprof | grep -- 'what helps: .*module'
}

@test "-p records a running process and its child, nothing else, and ends with them" {
	start_bystander
	start_waiting sh -c "$work await target 60; true"
	record_waiter pid
	expect_stacks pid target "$MAIN;await;outer;hot_a"
	[[ $(samples pid '^(=bystander|ringprof)') == 0 ]]
	ringprof report --by command pid.rprof | grep 'work-a await target 60'
}

@test "-p records a thread that was already there, whose leader has exited" {
	start_waiting "$work" leader_exits thread 60 wait
	record_waiter thread
	expect_stacks thread thread '[^;[]+;[^;]+;survivor;await;outer;hot_a'
}

@test "-p follows an exec by a thread that is not the leader" {
	cc -O2 -pthread -o handover -x c - <<-'EOF'
		#include <pthread.h>
		#include <unistd.h>
		static void *run(void *command) {
			char go, **words = command;
			if (write(1, "\n", 1) == 1 && read(0, &go, 1) == 1) execv(words[0], words);
			_exit(1);
		}
		int main(int argc, char **argv) {
			pthread_t thread;
			return argc < 2 || pthread_create(&thread, NULL, run, argv + 1) || pause();
		}
	EOF
	start_waiting ./handover "$work" spin next 60
	record_waiter next
	expect_stacks next next "$MAIN;spin;outer;hot_a"
}

@test "-a records other programs, and leaves idle time out" {
	needs_root
	needs_whole_system
	start_waiting "$work" await "o$$" 150
	record all -a --stack-size 32K -F 500 --buffer 64M -- \
		bash -c "echo >go; await test ! -e /proc/$waiter/exe"
	expect_stacks all "o$$" "$MAIN;await;outer;hot_a"
	[[ $(samples all '^swapper;') == $(samples all '^swapper;.*softirq') ]]
}

@test "-C records its CPU and no other" {
	if ! taskset -c 0 true || ! taskset -c 1 true; then skip "needs CPUs 0 and 1"; fi
	record cpu -C 1 -- sh -c "$work on_cpu0 zero 60; $work on_cpu1 one 60"
	expect_stacks cpu one "$MAIN;on_cpu1;outer;hot_a"
	[[ $(samples cpu '^=zero') == 0 ]]
}

@test "--cgroup records its subtree and nothing else" {
	needs_whole_system
	mount=$(findmnt -nt cgroup2 -o TARGET | head -1)
	grep -qE '^perf_event\s0\s' /proc/cgroups || skip "perf events have no version 2 cgroups here"
	[[ $mount ]] && mkdir -p "$mount/ringprof-$$/cart" || skip "cannot make a version 2 cgroup"
	cgroup=$mount/ringprof-$$
	record cgroup --cgroup "$cgroup" -- sh -c "$work spin outside 60
		sh -c 'echo 0 >$cgroup/cart/cgroup.procs; exec $work spin inside 60'"
	expect_stacks cgroup inside "$MAIN;spin;outer;hot_a"
	[[ $(samples cgroup '^=outside') == 0 ]]
	ringprof report --by cgroup cgroup.rprof | grep "/ringprof-$$/cart\$"
}

@test "a running program whose file was replaced keeps its own names" {
	cp "$work" program
	start_waiting ./program await old 60
	cp --remove-destination "$PROGRAMS/work-b" program
	record_waiter old
	expect_stacks old old "$MAIN;await;outer;hot_a"
}

@test "a file that changed before it could be opened gives offsets, never the new names" {
	cp "$work" replaced
	cp "$work" overwritten
	# The command holds the reader back meanwhile.
	run -0 "${perf[@]}" -o late.rprof -- sh -c "kill -STOP \$PPID
		./replaced spin replaced 15; ./overwritten spin overwritten 15; sleep 0.05
		cp --remove-destination $PROGRAMS/work-b replaced; cp $PROGRAMS/work-b overwritten
		kill -CONT \$PPID"
	[[ $output == *'/replaced: '*'shows as offsets'* ]]
	[[ $output == *'/overwritten: it changed after it was mapped'* ]]
	read_back late
	(($(samples late 'replaced\+0x') > 0 && $(samples late 'overwritten\+0x') > 0))
	[[ $(samples late hot_) == 0 ]]
}

@test "a program on overlayfs has its names" {
	mkdir lower upper scratch merged
	cp "$work" lower
	overlay='mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=scratch none merged'
	unshare -m sh -c "$overlay" || skip "cannot mount an overlay here"
	start_waiting unshare -m sh -c "$overlay; exec merged/work-a await overlay 60"
	record_waiter overlay
	expect_stacks overlay overlay "$MAIN;await;outer;hot_a"
}

@test "samples that find the ring full are counted" {
	record full --buffer 256K -- sh -c "kill -STOP \$PPID; $work spin full 200; kill -CONT \$PPID"
	(($(field full lost) >= 50 && $(field full lost) + $(field full samples) >= 150))
}

# The command's last samples find no room, and no later one comes to say so.
check_ending_full() {
	start_waiting "$@" "${perf[@]}" -o ended.rprof --buffer 256K -- "$work" await ended 200
	recorder=$waiter
	await ctl status
	kill -STOP "$recorder"
	await grep '^State:.T' "/proc/$recorder/status"
	echo >go
	await pgrep --runstates Z -P "$recorder" -x between
	kill -CONT "$recorder"
	wait "$recorder"
	read_back ended
	jq -e '.lost_by_cause | .["ring-full"] >= 100 and .kernel == null' ended.json
}

@test "losses that no record announces are blamed on the ring if it ended full" {
	check_ending_full
}

@test "so they are on a kernel whose events do not count their losses" {
	check_ending_full env LD_PRELOAD="$PROGRAMS/perf-old.so"
}

@test "samples that the kernel drops from a ring with room are not blamed on the ring" {
	LD_PRELOAD=$PROGRAMS/perf-drops.so record dropped --buffer 32M -- "$work" spin dropped 50
	jq -e '.lost_by_cause | .kernel >= 1000 and .kernel < 1050 and .["ring-full"] == null' \
		dropped.json
	run -0 ringprof info dropped.rprof
	[[ $output == *'the kernel dropped though a ring had room'* && $output != *'larger --buffer'* ]]
}

@test "without root or the module, one line says that perf is used, and stacks are whole" {
	leave_root
	run -0 "${as_user[@]}" ./ringprof record -o user.rprof -- ./work-a spin user 60
	[[ ${lines[0]} == *'using perf events'*doctor* && ${#lines[0]} -le 80 ]]
	[[ $(grep -c 'perf events' <<<"$output") == 1 ]]
	read_back user
	expect_stacks user user "$MAIN;spin;outer;hot_a"
	if (($(</proc/sys/kernel/perf_event_paranoid) == 2)); then
		[[ $output == *'time in the kernel is left out'* && $(samples user '_\[k\]') == 0 ]]
	fi
}

@test "with little memory to lock, stack copies shrink and a warning says so" {
	(($(</proc/sys/kernel/perf_event_mlock_kb) == 516)) || skip "perf_event_mlock_kb was changed"
	needs_root
	leave_root
	run -0 prlimit --memlock=0 setpriv --reuid $((100000 + $$)) \
		./ringprof record --source perf -F 500 -o small.rprof -- ./work-a spin small 60
	[[ $output == *'stacks are cut at 16'* ]]
	read_back small
	(($(samples small "^=small;$MAIN;spin;outer;hot_a") >= 10))
}

@test "when no source can be had, both causes and both remedies are named" {
	leave_root
	refused 1 'cannot open /dev/ringprof' sudo "${as_user[@]}" ./ringprof record --source module -- true
	(($(</proc/sys/kernel/perf_event_paranoid) > 0)) || skip "any user may record the whole system"
	refused 1 '/dev/ringprof*the whole system with perf events: Permission denied' \
		'sudo*perf_event_paranoid*For the module: ' "${as_user[@]}" ./ringprof record -d 1
}

@test "a refusal names its cause and remedy, and leaves the last profile alone" {
	refused 2 '--bogus' '--help' "${perf[@]}" --bogus
	refused 2 "bad -F 'fast'" 'from 0 to 20000' "${perf[@]}" -F fast
	refused 2 "bad --source 'ebpf'" 'module or perf' ringprof record --source ebpf
	refused 1 'over 64K needs the ringprof module' '64K or less' "${perf[@]}" --stack-size 1M -- true
	refused 1 'cannot write missing/out: No such file' 'with -o' "${perf[@]}" -o missing/out -- true
	refused 1 'cannot run no-such-command: No such file' spelling "${perf[@]}" -- no-such-command
	refused 1 'no such process' pgrep "${perf[@]}" -p 4194304
	refused 1 'no such user' getent "${perf[@]}" --user no-such-user -- true
	refused 1 'profile.rprof*not a' 'ringprof record' ringprof report
}

@test "it exits with the command's status, and writes the profile either way" {
	run -7 "${perf[@]}" -- sh -c 'exit 7'
	[[ ${lines[-1]} == *' lost, '*'in profile.rprof; next: ringprof report' ]]
	ringprof info | grep 'sh -c exit 7'
	run -137 "${perf[@]}" -- sh -c 'kill -KILL $$'
	ringprof info | grep 'kill -KILL'
	ringprof info profile.rprof.old | grep 'sh -c exit 7'
}

@test "-d ends the recording and the command" {
	record timed -d 0.2 -- sleep "600.$$"
	run -1 pgrep -fx "sleep 600.$$"
	awk -v took="$(field timed duration_s)" 'BEGIN { exit !(took >= 0.2 && took < 600) }'
}

@test "the profile has mode 0600, and belongs to the user who ran sudo" {
	umask 0
	SUDO_UID=1234 SUDO_GID=4321 "${perf[@]}" -F 0 -- true
	[[ $(stat -c %a profile.rprof) == 600 ]]
	needs_root
	[[ $(stat -c %u:%g profile.rprof) == 1234:4321 ]]
}

@test "--user runs the command as that user, and still records it" {
	needs_root
	leave_root
	record user --user nobody -- sh -c 'id -un >name; exec ./work-a spin user 60'
	[[ $(<name) == nobody ]]
	expect_stacks user user "$MAIN;spin;outer;hot_a"
}

@test "-o - keeps the command's output out of the profile, and a closed pipe is an error" {
	"${perf[@]}" -o - -- sh -c "echo hello; $work spin piped 60" 2>messages | cat >piped.rprof
	grep -x hello messages
	read_back piped
	expect_stacks piped piped "$MAIN;spin;outer;hot_a"

	mkfifo closed
	run -1 sh -c 'exec 4<>closed >closed 4<&-; exec "$@"' sh "${perf[@]}" -o - -- touch ran
	[[ $output == *'standard output: Broken pipe'* && -e ran ]]
}

# unpack FILE: what a profile of one segment holds. Its blocks are parts of one zstd stream.
unpack() {
	/usr/bin/python3 -c 'import struct, sys
data, at = sys.stdin.buffer.read(), 16
while at < len(data):
    size, = struct.unpack_from("<I", data, at + 8)
    sys.stdout.buffer.write(data[at + 24:at + 24 + size])
    at += 24 + size' <"$1" | zstd -dc
}

@test "--private leaves out command lines, host name and directories; nothing has the environment" {
	mkdir hush-folder
	cc -O1 -g -D_GNU_SOURCE -pthread -o hush-folder/work "$ROOT/tests/programs/lifetimes/work.c"
	host=$(uname -n) named=(env)
	if unshare -u true; then
		host=hush-host
		named=(unshare -u sh -c 'hostname hush-host; exec "$@"' sh)
	fi
	command=(hush-folder/work spin private 60 hush-argument)
	SECRET=hush-variable "${named[@]}" ringprof record --source perf -o open.rprof -- "${command[@]}"
	"${named[@]}" ringprof record --source perf --private -o private.rprof -- "${command[@]}"
	unpack open.rprof >open
	unpack private.rprof >private
	grep -qa outer private
	for text in hush-folder hush-argument programs/lifetimes; do
		grep -qa "$text" open
		run -1 grep -qa "$text" private
	done
	# A short host name would turn up by chance.
	if ((${#host} > 7)); then
		grep -qa "$host" open
		run -1 grep -qa "$host" private
	fi
	run -1 grep -qa hush-variable open private
}

# on_terminal COMMAND: runs it in the background. It reads the keys that go to descriptor 5.
on_terminal() {
	mkfifo keys
	exec 5<>keys
	TERM=xterm SHELL=/bin/sh env --default-signal script -qefc "exec $1" screen <&5 >/dev/null 3>&- &
	terminal=$!
}

@test "a terminal has a status line, and Ctrl-C ends the recording with a profile" {
	start_bystander
	on_terminal "${perf[*]} -p $bystander"
	await grep -aE $'\rrecording [0-9]+ s: [1-9][0-9,]* samples, [0-9.]+% complete stacks, ' screen
	printf '\3' >&5
	wait "$terminal"
	grep -aE $'\033\\[Kringprof: .* next: ringprof report' screen
	read_back profile
	(($(samples profile '^=bystander;.*hot_a') > 0))
}

@test "Ctrl-C twice leaves a whole profile, also if the command ignores it" {
	echo 'trap "" INT HUP; echo $$ >pid; echo running; exec sleep 600' >stubborn
	on_terminal "${perf[*]} -- sh stubborn"
	await grep -a running screen
	bystander=$(<pid)
	await test -e profile.rprof
	printf '\3' >&5
	await grep -aF '^C' screen
	await has_taken_signals "$(pgrep -P "$terminal" -x ringprof)"
	printf '\3' >&5
	status=0
	wait "$terminal" || status=$?
	((status == 130))
	kill -0 "$bystander"
	ringprof info | grep 'sh stubborn'
}

@test "without root, -u records the processes that the user has" {
	leave_root
	((EUID)) || as_user=(setpriv --reuid 54321 --regid 54321 --clear-groups)
	"${as_user[@]}" ./work-a spin own 600000 3>&- &
	bystander=$!
	await grep -qx =own /proc/$bystander/comm
	"${as_user[@]}" ./ringprof record --source perf -u "$("${as_user[@]}" id -u)" -d 0.3 -o own.rprof
	read_back own
	expect_stacks own own "$MAIN;spin;outer;hot_a"
}
