#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The tutorial's own commands run, and show what the page says that they do.

load perf

setup_file() {
	probe_perf
}

# The host's tests never load the module.
sudo() {
	[[ "$1 $2" == "ringprof record" ]]
	ringprof record --source perf "${@:3}"
}

@test "the tutorial finds the slow line, and its fix pays" {
	needs_perf
	cd "$BATS_TEST_TMPDIR"
	cp "$ROOT/userspace/doc/tutorial/trace.c" .
	# Python's frames need the module, so guest/python.bats runs that part.
	mapfile -t commands < <(sed -n '/^## A Python/q; s/^\$ //p' "$ROOT/userspace/doc/tutorial.md")
	for command in "${commands[@]}"; do
		echo "\$ $command"
		eval "$command" >last
		tee -a shown <last
	done

	[[ $(head -c 2 scene.ppm) == P6 ]]
	# The shares depend on the CPU, and a sample may land on the line itself and fill its Self.
	grep -E '^ *[1-9][0-9]\.[0-9]+% .*[|`]-_*srand(om)?$' shown
	grep -E ' [1-9][0-9]\.[0-9]+% +100 +srand\(y \* WIDTH \+ x\);$' shown
	grep -q '<html' flames.html
	grep -E ' -([6-9][0-9]|100)\.[0-9]% +\* +libc\.so\.6 .*rand' last
}
