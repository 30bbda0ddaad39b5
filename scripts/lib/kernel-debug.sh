# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Builds the debug kernel: no Debian kernel has KUnit, KASAN or fault injection.

DEBUG_CONFIG=$ROOT/scripts/lib/debug-kernel.config
DEBUG_SOURCE=linux-source-6.12

debug_kernel_hash() {
	{ echo "$DEBUG_SOURCE" && grep ^CONFIG "$DEBUG_CONFIG" | LC_ALL=C sort; } | sha256sum | cut -c-12
}

# kernel_source_unpack TAR-ARGUMENT...: into source/.
kernel_source_unpack() {
	debian_download "$DEBUG_SOURCE"
	mkdir -p source
	dpkg-deb --fsys-tarfile "$DEBUG_SOURCE"_*.deb | tar -xO "./usr/src/$DEBUG_SOURCE.tar.xz" |
		tar -xJ -C source --strip-components=1 "$@"
	rm "$DEBUG_SOURCE"_*.deb
	touch source/.unpacked
}

# Kconfig drops an option in silence when its dependencies are not met.
debug_kernel_check_config() {
	local option dropped=()
	while read -r option; do
		if [[ $option == *=n ]]; then
			! grep -q "^${option%=n}=" source/.config || dropped+=("$option")
		else
			grep -qx "$option" source/.config || dropped+=("$option")
		fi
	done < <(grep ^CONFIG "$DEBUG_CONFIG")
	((${#dropped[@]} == 0)) || die "these options had no effect: ${dropped[*]}" \
		"Add what they depend on to $DEBUG_CONFIG."
}

debug_kernel_build() {
	local make=(env -u MAKEFLAGS -u MAKELEVEL make -s -C source -j"$(nproc)")

	"$ROOT/scripts/setup" build guest matrix
	say "building the debug kernel in $PWD, once: about 16 CPU-minutes"
	[[ -e source/.unpacked ]] || kernel_source_unpack --exclude='*/boot/dts' \
		--exclude='*/drivers/gpu/drm/amd/include' --exclude='*/Documentation/devicetree'
	"${make[@]}" allnoconfig KCONFIG_ALLCONFIG="$DEBUG_CONFIG"
	debug_kernel_check_config
	"${make[@]}" bzImage modules

	cp source/arch/x86/boot/bzImage vmlinuz
	cp source/include/config/kernel.release release
	"${make[@]}" modules_install INSTALL_MOD_PATH="$PWD"
	"${make[@]}" run-command KBUILD_RUN_COMMAND="scripts/package/install-extmod-build $PWD/headers"
	cp source/.config headers/
	rm -rf source "lib/modules/$(<release)/build"
}
