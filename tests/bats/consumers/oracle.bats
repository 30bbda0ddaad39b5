#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# bats file_tags=core
# The unwinder in Debian's own programs, against the calls and returns that they are seen to make.
# STACKS= is how many each gets, and SEED= varies where they are stopped.

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	gcc -O2 "$ROOT/tests/programs/unwinding/numbers.c" -lopenblas -lgmp -o numbers
	{ printf 'P6 3000 3000 255\n' && head -c 27000000 "$(gcc -print-prog-name=cc1)"; } >image.ppm
	cjpeg image.ppm >image.jpg
	seq 2000000 | rev >lines
}

# check PERCENT COMMAND...: no stack is false, and that share is whole. A short command runs again.
check() {
	local wanted=${STACKS:-3000} run=0 all=0 cut=0 whole truncated wrong counts
	cd "$BATS_FILE_TMPDIR" || return
	while ((all < wanted)); do
		counts=$(OPENBLAS_NUM_THREADS=1 "$TOOLS/unwind_step" --jumps --random $((wanted - all)) \
			--seed $((${SEED:-1} * 1000 + run++)) "$(command -v "$2")" "${@:3}" | tail -1)
		read -r _ whole _ truncated _ wrong <<<"$counts"
		((wrong == 0 && whole > 0))
		all=$((all + whole + truncated)) cut=$((cut + truncated))
	done
	echo "# $all stacks, $cut truncated: ${2##*/} ${*:3}" | cut -c1-100 >&3
	(((all - cut) * 100 >= all * $1))
}

# One stop in code that cannot be unwound cuts fifty stacks, so a short run cannot show 99%.
@test "oracle: OpenBLAS and GMP" {
	check 90 "$BATS_FILE_TMPDIR/numbers" blas 1000000
	check 90 "$BATS_FILE_TMPDIR/numbers" gmp 1000000
}

@test "oracle: libjpeg-turbo and x264" {
	check 90 cjpeg -optimize -outfile /dev/null image.ppm
	check 90 djpeg -outfile /dev/null image.jpg
	check 90 x264 --quiet --threads 1 --demuxer raw --input-res 352x288 -o /dev/null image.ppm
}

@test "oracle: OpenSSL" {
	local algorithm
	for algorithm in rsa2048 ecdsap256 ecdhx25519 sha256 aes-128-cbc; do
		check 90 openssl speed -mr "$algorithm"
	done
}

@test "oracle: compiled C and C++" {
	check 90 sort --parallel=1 -o /dev/null lines
	check 90 xz -T1 -kf image.ppm
	check 90 jq -n '[range(1e8) | tostring | select(. == "a")]'
	check 90 "$(g++ -print-prog-name=cc1plus)" -quiet -O2 -imultiarch x86_64-linux-gnu -D_GNU_SOURCE \
		-o /dev/null /usr/include/c++/12/regex
}

# shellcheck disable=SC2016
@test "oracle: interpreters" {
	check 90 perl -e 'eval { $h{$i++ % 999} = join ",", sort map { $_ * 7 } 1..20; die } while 1'
	check 90 /usr/bin/python3 -c 'while 1: __import__("json").dumps([str(i) for i in range(999)])'
	check 90 bash -c 'f() { x=${PATH//a/b}; }; while :; do f; done'
}
