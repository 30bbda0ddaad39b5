#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The flame graph, used in Chromium. Starting it is slow, so each test takes many steps.
# bats file_tags=core

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

draw() {
	"$TOOLS/make_profile" profile.rprof <"$ROOT/tests/profiles/$1.txt"
	shift
	ringprof export -o page.html "$@"
}

# Reads lines of "ACTION => WHAT THE PAGE SAYS", takes the actions in order, and compares.
use_page() {
	local actions
	cat >script
	mapfile -t actions < <(sed 's/ =>.*//' script)
	node "$ROOT/tests/viewers/flamegraph.js" page.html "${actions[@]}" >said
	diff <(sed 's/.* => \?//' script) said
}

@test "zooming, searching, inverting, and picking threads and times give the right figures" {
	draw service
	use_page <<-'END'
		hover 4,0.1 => parse | user · shop | 40 samples, 26.67% | self: 10 samples, 6.67%
		hover 5,0.1 => next_token | inlined · shop | 30 samples, 20.00% | self: 30 samples, 20.00%
		hover 3,0.7 => shop::Cart<std::pair<int, long>>::total(std::vector<int> const&) const | user · shop | 25 samples, 16.67% | self: 25 samples, 16.67%
		search walk => Matched 24.00% (36 samples)
		search ^(parse|write)$ => Matched 36.67% (55 samples)
		search total(std::vector<int> const&) => Matched 16.67% (25 samples)
		search ( => Matched 16.67% (25 samples)
		search cart => Matched 16.67% (25 samples)
		search Walk => Matched 0.00% (0 samples)
		click 3,0.1 => main | 90 samples, 60.00%
		search next_token => Matched 30.00% (45 samples), 50.00% of the zoom
		click 4,0.95 => write | 15 samples, 10.00%
		click 6,0.01 => vfs_write | 15 samples, 10.00%
		click 1,0.99 => shop | 94 samples, 62.67%
		press Escape => all | 150 samples, 100.00%
		text matched =>
		press i => all | 150 samples, 100.00%
		click 1,0.1 => next_token | 30 samples, 20.00%
		click 2,0.9 => parse | 30 samples, 20.00%
		press i => all | 150 samples, 100.00%
		press m => all | 150 samples, 100.00%
		click 1,0.1 => _start | 90 samples, 60.00%
		press m => all | 150 samples, 100.00%
		pick worker (101) 27.33% => all | 41 samples, 100.00%
		pick shop (100) 90.00% => all | 135 samples, 100.00%
		press Escape => all | 150 samples, 100.00%
		drag 0.263,0.063 => all | 30 samples, 100.00%
		search next_token => Matched 66.67% (20 samples)
		drag 0.5,0.5 => all | 150 samples, 100.00%
	END
}

@test "user, inlined, JIT and kernel code have their own colours" {
	draw service
	node "$ROOT/tests/viewers/flamegraph.js" page.html \
		'hue 4,0.1' 'hue 5,0.1' 'hue 4,0.85' 'hue 5,0.55' >hues
	{ read -r user && read -r inlined && read -r jit && read -r kernel; } <hues
	((user >= 5 && user <= 40))
	((inlined >= 45 && inlined <= 62))
	((jit >= 100 && jit <= 155))
	((kernel >= 190 && kernel <= 225))
}

@test "hostile names stay text" {
	draw hostile
	use_page <<-'END'
		text title => </script><script>alert(1)</script>
		click 3,0.4 => </script><img src=x onerror=alert(2)> | 7 samples, 18.92%
		hover 4,0.5 => <!--<script> | user · lib"x;(2).so | 7 samples, 18.92% | self: 7 samples, 18.92%
		search __proto__ => Matched 5.41% (2 samples), 0.00% of the zoom
		pick </option><b> (302) 2.70% => all | 1 sample, 100.00%
		count img, b => 0
		count script => 2
	END
}

@test "a time range takes only its part of a wait" {
	draw events --event off-cpu
	use_page <<-'END'
		click 3,0.5 => wait_for_lock | 40 ms, 100.00%
		drag 0.125,0.5 => wait_for_lock | 15 ms, 100.00%
	END
}

@test "an empty selection opens" {
	draw service --pid 1
	use_page <<-'END'
		search main => Matched 0.00% (0 samples)
		drag 0.1,0.5 => all | 0 samples, 0.00%
	END
}

@test "a difference compares time across rates, and keeps what is gone" {
	"$TOOLS/make_profile" old.rprof <<-'END'
		main;slower 100
		main;faster 120
		main;gone 30
	END
	"$TOOLS/make_profile" new.rprof <<-'END'
		rate=500 module=/elsewhere/demo
		main;slower 75
		main;faster 30
		main;added 10
	END
	ringprof diff --flamegraph page.html old.rprof new.rprof
	use_page <<-'END'
		hover 0,0.5 => all |  | 250 ms → 230 ms (-8.00%)
		hover 3,0.1 => slower | user | 100 ms → 150 ms (+50.00%)
		hover 3,0.6 => faster | user | 120 ms → 60 ms (-50.00%)
		hover 3,0.93 => gone | user · demo | 30 ms → 0 µs (gone)
		hover 3,0.99 => added | user · demo | 0 µs → 20 ms (new)
		pick Width: old => all | 250 ms → 230 ms (-8.00%)
		click 3,0.1 => faster | 120 ms → 60 ms (-50.00%)
	END
}
