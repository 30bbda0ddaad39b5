#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Names, lines and inlined functions, from every kind of binary and every place for debug data.
# shellcheck disable=SC2154 # names.bash sets SOURCES and probe

load names

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# sources_at ADDRESS [OPTION..] FILE
sources_at() {
	"$TOOLS/name-addresses" "${@:2:$#-2}" "$(realpath "${!#}")" <<<"$1" | cut -s -f2- | tr '\t' '|'
}

# functions_at ADDRESS FILE
functions_at() {
	sources_at "$@" | cut -d'|' -f1,3,5,7
}

has_all_names() {
	local file=$SOURCES/sample.c

	same "$(sources_at "$probe" "$@")" "$(printf '%s|%s:%s|' \
		inner "$file" "$(line_of 'in inner')" \
		middle "$file" "$(line_of 'in middle')" \
		nameless "$file" "$(line_of 'in nameless')" | sed 's/|$//')"
}

has_no_names() {
	same "$(sources_at "$probe" "$@")" ''
}

@test "names: libc agrees with eu-addr2line at 10,000 addresses" {
	local libc id
	libc=$(realpath "$(gcc -print-file-name=libc.so.6)")
	id=$(build_id "$libc")
	local debug=/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug
	[[ -f $debug ]] || skip "libc6-dbg is not installed, or not of this libc's version"

	run "$ROOT/tests/tools/compare-addr2line" 10000 "$libc" "$debug"
	echo "$output"
	[ "$status" -eq 0 ]
	[[ $output =~ ^10000\ compared,\ ([0-9]+)\ inlined,\ ([0-9]+)\ outvoted,\ 0\ wrong$ ]]
	((BASH_REMATCH[1] > 1000 && BASH_REMATCH[2] < 30))
}

@test "names: libc's functions go by their public names" {
	local libc names='fopen free lseek malloc puts raise read write'
	libc=$(realpath "$(gcc -print-file-name=libc.so.6)")
	same "$(nm -D "$libc" | grep -E " (${names// /|})@@" | "$TOOLS/name-addresses" "$libc" |
		awk -F'\t' '{ print $(NF - 1) }' | sort | paste -s -d' ')" "$names"
}

@test "names: every linker gives the same, PIE or not" {
	for linker in bfd gold lld mold; do
		for kind in -pie -no-pie; do
			sample program -fuse-ld=$linker $kind
			has_all_names program
		done
	done
}

@test "names: DWARF 3 to 5, 64-bit DWARF and 32-bit code, from gcc and clang" {
	for COMPILER in gcc clang; do
		for flag in -gdwarf-3 -gdwarf-4 -gdwarf-5 -gdwarf64 '-m32 -gdwarf-4' -m32; do
			# shellcheck disable=SC2086
			sample program $flag
			has_all_names program
		done
	done
}

@test "names: link-time optimization and static linking" {
	sample program -flto
	has_all_names program
	sample program -static
	has_all_names program
}

@test "names: .debug_aranges may be missing, or list only some units" {
	sample program
	objcopy -R .debug_aranges program
	has_all_names program

	gcc -g -c -xc - -o other.o <<<'void other(void) {}'
	COMPILER=clang sample program other.o
	has_all_names program
}

@test "names: compressed debug sections" {
	sample program
	for method in zlib zlib-gnu zstd; do
		objcopy --compress-debug-sections=$method program packed
		readelf -tW packed | grep -q -E 'ZLIB|ZSTD|zdebug'
		has_all_names packed
	done
}

@test "names: split DWARF, and lines alone when the .dwo is not a file" {
	for COMPILER in gcc clang; do
		for version in 4 5; do
			rm -f sample.dwo
			$COMPILER -O2 -gdwarf-$version -gsplit-dwarf -c "$SOURCES/sample.c"
			$COMPILER sample.o -o program
			probe=$(address_of program probe)
			has_all_names program
			rm sample.dwo
			mkfifo sample.dwo
			same "$(sources_at "$probe" program)" \
				"nameless|$SOURCES/sample.c:$(line_of 'in inner')"
		done
	done
}

@test "names: split DWARF by a relative path, beside a moved binary, or in the object file" {
	gcc -O2 -g -gsplit-dwarf "-ffile-prefix-map=$PWD=." -c "$SOURCES/sample.c"
	gcc sample.o -o program
	probe=$(address_of program probe)
	has_all_names "$PWD/program"

	mkdir built
	(cd built && gcc -O2 -g -gsplit-dwarf -c "$SOURCES/sample.c" && gcc sample.o -o program)
	mv built moved
	has_all_names "$PWD/moved/program"
	gcc -O2 -g -gsplit-dwarf -DBUILD=2 -c "$SOURCES/sample.c" -o moved/sample.o
	same "$(functions_at "$probe" "$PWD/moved/program")" nameless

	clang -O2 -g -gsplit-dwarf=single -c "$SOURCES/sample.c" -o single.o
	clang single.o -o program
	probe=$(address_of program probe)
	has_all_names program
}

@test "names: split DWARF in a package, in a unit that is not its first" {
	echo 'int first(int x) { return x + 1; }' >first.c
	local compiler version packer
	for build in 'gcc 4 dwp' 'clang 4 llvm-dwp' 'clang 5 llvm-dwp'; do
		read -r compiler version packer <<<"$build"
		$compiler -O2 "-gdwarf-$version" -gsplit-dwarf -c first.c "$SOURCES/sample.c"
		$compiler first.o sample.o -o program
		$packer -e program -o program.dwp
		rm ./*.dwo
		probe=$(address_of program probe)
		has_all_names "$PWD/program"
	done
}

@test "names: folded and discarded functions lend no name and no line to the one that stays" {
	seq -f 'sink = %g;' 3000 >long.inc
	gcc -O2 -g -I. -ffunction-sections -fuse-ld=lld -Wl,--icf=all,--gc-sections "$SOURCES/folded.c" -o program
	same "$(address_of program pears)" "$(address_of program count_apples)"
	same "$(sources_at "$(address_of program pears)" program)" \
		"sum_apples|$SOURCES/folded.c:8|count_apples|$SOURCES/folded.c:18"
	[[ $(sources_at "$(printf %x $((0x$(address_of program main) + 9)))" program) == "main|$SOURCES/folded.c:3"[67] ]]
}

@test "names: dwz's shared file, by absolute and relative path; a stale one is refused" {
	for flag in "--multifile-name=$PWD/common" --relative; do
		sample other -DBUILD=2
		sample program
		dwz -m common "$flag" program other
		readelf -S program | grep -q debugaltlink
		has_all_names program
	done
	cp other common
	same "$(functions_at "$probe" program)" nameless
}

@test "names: a debuglink beside the program or in .debug, with or without a build id" {
	for style in sha1 none; do
		for place in . .debug; do
			sample program -Wl,--build-id=$style
			split_debug program $place/program.debug
			objcopy --add-gnu-debuglink=$place/program.debug program
			has_all_names program
			rm $place/program.debug
			has_no_names program
		done
	done
}

@test "names: a stale debuglink is refused" {
	for style in sha1 none; do
		sample program -Wl,--build-id=$style
		split_debug program program.debug
		objcopy --add-gnu-debuglink=program.debug program
		sample rebuilt -Wl,--build-id=$style -DBUILD=2
		split_debug rebuilt program.debug
		has_no_names program
	done
}

@test "names: .gnu_debugdata" {
	sample program
	split_debug program mini
	strip --strip-debug mini
	xz mini
	objcopy --add-section .gnu_debugdata=mini.xz program
	same "$(sources_at "$probe" program)" 'nameless|:0'
}

@test "names: a stripped function next to an exported one has none" {
	sample library -shared -fPIC -fno-toplevel-reorder
	local exported
	exported=$(address_of library exported)
	strip library
	same "$(sources_at "$exported" library)" 'exported|:0'
	has_no_names library
}

@test "names: nor has one after a symbol without a size" {
	sample program -g0
	objcopy -N exported -N nameless -N probe program
	has_no_names program
}

@test "names: tables alone, and DWARF alone" {
	sample program
	same "$(sources_at "$probe" --table program)" 'nameless|:0'
	objcopy --strip-all --keep-section='.debug_*' program
	has_all_names program
}

@test "names: code that the linker discarded names nothing" {
	gcc -g -ffunction-sections -c -xc - -o unused.o <<<'void unused(void) { asm(".skip 600"); }'
	sample program unused.o -Wl,--gc-sections
	has_all_names program
	probe=100 has_no_names program
}

@test "names: inlined C++ functions are qualified" {
	local total='shop::Cart<3>::total(int)'
	for compiler in g++ clang++; do
		$compiler -O2 -g "$SOURCES/sample.cc" -o program
		same "$(functions_at "$(address_of program probe_template)" program)" \
			"shop::Cart<3>::price(int) const|$total"
		# gcc does not say what parameters a file's own functions take.
		same "$(functions_at "$(address_of program probe_local)" program | sed 's/()|/|/')" \
			"shop::(anonymous namespace)::Till::ring|$total"
		[[ $(functions_at "$(address_of program probe_lambda)" program) == \
			main::*'::operator()'*::Guard::hold*'|main::'*'::operator()() const' ]]
	done
}

@test "names: Rust, in both manglings" {
	command -v rustc >/dev/null || skip "rustc is not installed"
	local -A expected=([legacy]='sample::shop::Cart::price|sample::shop::Cart::total'
		[v0]='<sample::shop::Cart>::price|<sample::shop::Cart>::total')
	for mangling in legacy v0; do
		RUSTC_BOOTSTRAP=1 rustc -Zunstable-options -Csymbol-mangling-version=$mangling \
			-Cpanic=abort -O -g --crate-type=lib --emit=obj "$SOURCES/sample.rs"
		gcc sample.o -o program
		same "$(functions_at "$(address_of program probe)" program)" "${expected[$mangling]}"
	done
}

@test "names: stripped Go is named as its own runtime names it" {
	local truth
	truth=$("$PROGRAMS/names-go-stripped" 2>&1 | tr '\t' '|')
	[[ $truth == *'|main.cart.price|'*'|main.middle|'*'|main.outer|'* ]]
	same "$(sources_at "$(printf %x "${truth%%|*}")" "$PROGRAMS/names-go-stripped")" "${truth#*|}"

	# The others are loaded anywhere, or may not run here: look for the same call in each.
	for variant in pie external lld 32; do
		strip "$PROGRAMS/names-go-$variant" -o program
		read -r start size < <(objdump -h program | awk '$2 == ".text" { print $4, $3 }')
		printf '%x\n' $(seq $((0x$start + 0x$size - 4096)) $((0x$start + 0x$size))) |
			"$TOOLS/name-addresses" "$PWD/program" | cut -s -f2- | tr '\t' '|' |
			grep -q -x -F "${truth#*|}"
	done
}

# stubs_called FILE: the names of the first and sixth bytes of each target of `calls`.
stubs_called() {
	objdump -d --no-show-raw-insn --disassemble=calls "${2:-$1}" |
		awk '$2 == "call" && !/get_pc_thunk/ { print $3 }' |
		while read -r target; do printf '%x\n' "0x$target" $((0x$target + 5)); done |
		"$TOOLS/name-addresses" "$PWD/$1" | cut -f2 | uniq | paste -s -d' '
}

@test "names: PLT stubs of every linker and layout" {
	local all='getpid@plt getppid@plt getuid@plt indirect@plt' flags
	for bits in 64 32; do
		gcc -m$bits -O2 -fPIE -fcf-protection -c "$SOURCES/stubs.c"
		for flags in {bfd,gold,lld,mold}\ {-pie,-no-pie,-Wl\,-z\,now} \
			'bfd -Wl,-z,ibtplt' 'lld -Wl,-z,force-ibt'; do
			echo "$bits $flags"
			# shellcheck disable=SC2086
			gcc -m$bits -fuse-ld=$flags stubs.o -o program 2>/dev/null
			same "$(stubs_called program | sed s/choose/indirect/)" "$all"
		done
	done
}

@test "names: PLT stubs in a static program, without section headers, and their lazy halves" {
	gcc -O2 -static "$SOURCES/stubs.c" -o program
	same "$(stubs_called program | sed s/choose/indirect/)" 'getpid getppid getuid indirect@plt'

	gcc -O2 "$SOURCES/stubs.c" -o program
	cp program bare
	dd if=/dev/zero of=bare bs=1 seek=40 count=8 conv=notrunc status=none # e_shoff
	dd if=/dev/zero of=bare bs=1 seek=60 count=4 conv=notrunc status=none # e_shnum, e_shstrndx
	[[ $(stubs_called bare program) == 'getpid@plt getppid@plt '* ]]

	gcc -O2 -Wl,-z,ibtplt "$SOURCES/stubs.c" -o program
	probe=$(objdump -d -j .plt program | awk '/push +\$0x0$/ { print $1 }')
	same "$(functions_at "$probe" program)" getpid@plt
}
