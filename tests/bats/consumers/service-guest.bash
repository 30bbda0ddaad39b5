# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The guest's side of package.bats' test of the service. first/ and next/ hold two versions of the
# packages.
set -eEuo pipefail
[[ -d /run/guest && $(</proc/1/comm) == systemd ]]
source await.bash
unset MODPROBE_OPTIONS
# DKMS would start debconf, which is slow, and then ask it nothing.
export PATH=/usr/sbin:/usr/bin LANG=C DEBIAN_HAS_FRONTEND=1
work=$PWD
MAIN='_start;[^;]+;[^;]+;main'
GOVERNOR=/sys/module/ringprof/parameters/max_cpu_percent
as_tester=(setpriv --reuid 1000 --regid 1000 --clear-groups)

step() {
	echo "--- $1 (at $SECONDS s)"
}

# A writable system whose dpkg knows of no package, and so is quick.
prepare_system() {
	local modules
	modules=/usr/lib/modules/$(uname -r)

	# Processes start faster so; see scripts/lib/guest-bats.
	echo 0 >/proc/sys/kernel/randomize_va_space
	mkdir -p /run/{upper,overlay} /var/lib/dpkg/{info,updates} /etc/{default,dkms,dpkg} /boot
	mount -t overlay -o lowerdir=/usr,upperdir=/run/upper,workdir=/run/overlay usr /usr
	touch /var/lib/dpkg/status
	echo force-depends >/etc/dpkg/dpkg.cfg
	# A host that is a container has this, to keep packages from starting services. A server has not.
	rm -f /usr/sbin/policy-rc.d
	# The C library's debug data would take most of the time.
	mount -t tmpfs none /usr/lib/debug
	dpkg-deb --extract dkms_*.deb /run/dkms
	cp -r /run/dkms/usr/{lib,sbin} /usr

	# Compiling takes minutes here, and package-guest.bash does it. This DKMS copies the host's build.
	mkdir -p "$modules/build/include" /var/lib/dkms
	cp .config "$modules/build"
	cp /run/guest"${modules#/usr}"/modules.{order,builtin,builtin.modinfo} "$modules"
	printf '%s\n' "MAKE[0]='cp $work/ringprof.ko module'" CLEAN=true 'STRIP[0]=no' \
		>/etc/dkms/ringprof.conf

	# A system call that the filter refuses must not go unnoticed.
	mkdir /etc/systemd/system/ringprof.service.d
	printf '%s\n' '[Service]' SystemCallErrorNumber=kill Restart=no \
		>/etc/systemd/system/ringprof.service.d/test.conf
}

# Another user's programs: in private folders, on a FUSE mount of its own, and in a container.
prepare_programs() {
	local id
	id=$(readelf -n names-contained | sed -n 's/.*Build ID: //p')

	install -d -o tester -m 700 /home/tester /tmp/tester
	install -o tester -m 700 work-a sdk-speak /home/tester
	install -o tester -m 700 work-a /tmp/tester
	install -d -o tester /srv/{profiles,fuse,container/tmp}
	cp names-{contained,generated} /srv/container
	install -D names-contained.debug "/srv/container/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug"
	./fuse-one-file work-a /srv/fuse 1000 >/run/fuse-ready &
	await test -s /run/fuse-ready
}

# Sets $recorder to the service's process, once that records from SOURCE.
await_service() {
	recorder=$(systemctl show -P MainPID ringprof)
	await ringprof ctl -p "$recorder" status
	[[ $(readlink "/proc/$recorder/exe") == */bin/ringprof ]]
	if [[ $1 == module ]]; then
		(($(</sys/module/ringprof/refcnt) > 0))
	else
		[[ ! -d /sys/module/ringprof ]]
	fi
}

expect_restarted() {
	[[ ! -e /proc/$recorder ]]
	await_service "$1"
}

expect_stopped() {
	[[ ! -e /proc/$recorder && ! -d /sys/module/ringprof ]]
	[[ $(systemctl show -P LoadState ringprof) == not-found ]]
	[[ -z $(find /var/lib/ringprof -name '*.part') ]]
	recorder=''
}

# Ends the file that is being written, and leaves its name in $profile and its stacks in a file.
# The service then rests, as recording all that this script starts would double its time.
rotate() {
	ringprof ctl pause
	profile=$(ringprof ctl dump)
	ringprof export -f folded --event cpu "$profile" >stacks
}

# expect THREAD PATTERN: some of its stacks begin so.
expect() {
	grep -Eq "^$1;$2(;| [0-9]+$)" stacks || { grep -m5 "^$1;" stacks && false; }
}

is_asleep() {
	grep -q nanosleep "/proc/$(pgrep -x "$1")/wchan"
}

# Programs of every sort have whole, named stacks.
check_names() {
	local contain=(unshare --pid --fork --mount --root /srv/container --setuid 1000 --setgid 1000)

	ringprof ctl resume
	"${contain[@]}" /names-contained /done &
	"${contain[@]}" /names-generated map /done &
	"${as_tester[@]}" /home/tester/work-a spin home 100
	"${as_tester[@]}" /tmp/tester/work-a spin tmp 100
	dd if=/dev/zero of=/dev/null bs=16M count=40 status=none
	await is_asleep names-contained
	await is_asleep map
	rotate
	touch /srv/container/done
	await fails pgrep -x 'names-contained|map'
	rm /srv/container/done

	expect '=home' "$MAIN;spin;outer;hot_a"
	expect '=tmp' "$MAIN;spin;outer;hot_a"
	expect names-contained "$MAIN;exported;nameless;middle_\[i\];inner_\[i\]"
	expect map "$MAIN;.*enter;first_\[j\]"
	expect dd '.*;vfs_read_\[k\]'
	(($(ps -o nice= -p "$recorder") < 0))
}

trap 'echo "line $LINENO failed: $BASH_COMMAND"; journalctl -n 15 -o cat -u ringprof' ERR
prepare_system
prepare_programs

step "installing starts nothing"
dpkg -i first/*.deb
[[ $(systemctl is-active ringprof || true) == inactive ]]
[[ $(systemctl is-enabled ringprof || true) == disabled ]]

step "the service loads the module, and records as it comes"
systemctl enable --now ringprof
await_service module
"${as_tester[@]}" /home/tester/work-a spin home 1000
rotate
[[ $profile == /var/lib/ringprof/* ]]
expect '=home' "$MAIN;spin;outer;hot_a"

step "its options file, and what its command may do"
mkdir /run/pyroscope
env -C /run/pyroscope python3 "$work/pyroscope-server" &
await test -s /run/pyroscope/port
cat >/srv/on-rotate <<'END'
#!/bin/bash
for file in /usr/x /etc/x /home/tester/x /sys/module/ringprof/parameters/* /proc/sys/vm/swappiness; do
	echo 7 2>/dev/null >"$file" && echo "$file"
done >/srv/written
cp "$1" /srv/upload.rprof && ringprof-pyroscope /srv/upload.rprof
END
chmod +x /srv/on-rotate
cat >/etc/default/ringprof <<END
RINGPROF_OPTIONS=-F 250 --rotate 1h -o /srv/profiles --on-rotate /srv/on-rotate --buffer 4M \
	--logs --markers -e uprobe:/home/tester/work-a:outer -e sched:sched_process_exec
PYROSCOPE_URL=http://127.0.0.1:$(</run/pyroscope/port)
END
systemctl restart ringprof
await_service module
echo "said to the kernel" >/dev/kmsg
systemd-cat echo "said to the journal"
timeout 200 "${as_tester[@]}" /home/tester/sdk-speak await-recorder each
"${as_tester[@]}" /srv/fuse/program spin fuse 1000
check_names
expect '=fuse' "$MAIN;spin;outer;hot_a"
[[ $profile == /srv/profiles/* ]]
ringprof script -F event,trace --event "marker,uprobe:*,sched:*" "$profile" >events
for text in "said to the "{kernel,journal} "hello world 42" uprobe: sched_process_exec; do
	grep -q "$text" events || { echo "no event has: $text" && false; }
done
await test -s /run/pyroscope/requests
[[ ! -s /srv/written ]]
echo 'RINGPROF_OPTIONS=-F 250 --rotate 1h --paused' >/etc/default/ringprof

step "an upgrade restarts it, with the new module"
echo 24 >$GOVERNOR
dpkg -i next/*.deb
expect_restarted module
[[ $(<$GOVERNOR) == 25 ]]

step "without the module's package it goes on with perf events"
dpkg --remove ringprof-dkms
expect_restarted perf
check_names

step "an upgrade of the program alone restarts it too"
dpkg -i next/ringprof_*.deb
expect_restarted perf

step "removal stops it, and keeps the profiles"
dpkg --remove ringprof
expect_stopped
dpkg --purge ringprof
[[ -s $profile && ! -L /etc/systemd/system/multi-user.target.wants/ringprof.service ]]

step "so it is with make install; and --source perf loads no module"
export DKMS=no PATH=/usr/local/bin:$PATH
install -D ringprof.ko "/usr/lib/modules/$(uname -r)/updates/ringprof.ko"
depmod
echo 'RINGPROF_OPTIONS=--source perf --paused' >/etc/default/ringprof
tree/scripts/install
systemctl enable --now ringprof
await_service perf
tree/scripts/install
expect_restarted perf
tree/scripts/install --remove
expect_stopped
[[ ! -L /etc/systemd/system/multi-user.target.wants/ringprof.service ]]
step "done"
