# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The guest's side of package.bats. Linux 6.1 is running, and 6.12 is installed beside it.
set -euxo pipefail
[[ -d /run/guest && $KERNEL == 6.1 ]]
unset MODPROBE_OPTIONS
export PATH=/usr/local/bin:/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive
work=$PWD running=$(<6.1/release) other=$(<6.12/release)

# A writable system with both kernels' headers, whose dpkg knows the host's packages.
mkdir -p /run/{upper,overlay} /var/lib/dpkg/{info,updates} /var/cache/debconf /boot
mount -t overlay -o "lowerdir=$work/6.1/usr:$work/6.12/usr:/usr" \
	-o upperdir=/run/upper,workdir=/run/overlay usr /usr
for origin in $(<6.1/origin) $(<6.12/origin); do
	mkdir -p "$origin"
	ln -s /usr "$origin/usr"
done
sed '/^Triggers-/d' status >/var/lib/dpkg/status
cp debconf.conf /etc
echo 1 >/var/lib/dpkg/info/format
dpkg-query -W -f '/var/lib/dpkg/info/${binary:Package}.list\n' | xargs touch
dpkg -i dkms_*.deb

record_elsewhere() {
	cd "$(mktemp -d)"
	ringprof record --source module -- sh -c 'seq 200000 | sha256sum'
	ringprof export -f folded >stacks
	grep -q '^sha256sum;' stacks
	cd "$work"
}

expect_nothing_left() {
	[[ -z $(find /run/upper /var/lib/dkms /etc -path '*ringprof*') && -z $(dkms status) ]]
	[[ $(modprobe ringprof 2>&1) == *"not found"* ]]
}

# The packages. The other kernel's headers are hidden, or DKMS would build for it at once.
mv "/lib/modules/$other/build" /run/other-build
dpkg -i ringprof_*.deb ringprof-dkms_*.deb
version=$(dpkg-query -W -f '${Version}' ringprof)
[[ $(ringprof doctor) == *"installed but not loaded"* ]]
modprobe ringprof
[[ $(</sys/module/ringprof/version) == "$version" ]]
record_elsewhere
ringprof doctor

mv /run/other-build "/lib/modules/$other/build"
dkms build "ringprof/$version" -k "$other"
[[ $(modinfo -F vermagic "/var/lib/dkms/ringprof/$version/$other"/*/module/ringprof.ko*) == "$other "* ]]

dpkg --purge ringprof ringprof-dkms
[[ ! -d /sys/module/ringprof ]]
expect_nothing_left

# make install. record loads the module itself.
tree/scripts/install
[[ $(dkms status) == *"$running"*installed ]]
record_elsewhere
tree/scripts/install --remove
[[ ! -d /sys/module/ringprof ]]
expect_nothing_left
