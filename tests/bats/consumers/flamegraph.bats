#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The flame graph, used in Chromium. Starting it is slow, so each test takes many steps.
# bats file_tags=core

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# draw PROFILE|- [OPTION...]
draw() {
	local description=$ROOT/tests/profiles/$1.txt
	[[ $1 != - ]] || description=/dev/stdin
	"$TOOLS/make_profile" profile.rprof <"$description"
	ringprof export -o page.html "${@:2}"
}

# Reads lines of "ACTION => WHAT THE PAGE SAYS", takes the actions in order, and compares.
use_page() {
	local actions
	cat >script
	mapfile -t actions < <(sed 's/ =>.*//' script)
	node "$ROOT/tests/viewers/flamegraph.js" "$@" page.html "${actions[@]}" >said
	diff script <(printf '%s =>\n' "${actions[@]}" | paste -d' ' - said | sed 's/ $//')
}

# One wide function, and a tail of 3,000 that have one sample each. Blocks are 60 pixels wide.
long_tail() {
	echo 'main;wide 7000'
	seq -f 'main;tail%04g;leaf 1' 2999
	echo 'main;tail3000;needle 1'
}

@test "zooming, and picking threads and times, give the right figures" {
	draw service
	use_page <<-'END'
		hover 4,0.1 => parse | native · shop · src/parse.c:20 | 40 samples, 26.67% | self: 10 samples, 6.67%
		hover 5,0.1 => next_token | inlined · shop · src/token.h:5 | 30 samples, 20.00% | self: 30 samples, 20.00%
		click 3,0.1 => main | 90 samples, 60.00%
		text zoom-where => native · shop · src/main.c:10
		click 4,0.95 => write | 15 samples, 10.00%
		click 6,0.01 => vfs_write | 15 samples, 10.00%
		click 1,0.99 => shop | 94 samples, 62.67%
		press Escape => all | 150 samples, 100.00%
		press m => all | 150 samples, 100.00%
		click 1,0.1 => _start | 90 samples, 60.00%
		press m => _start | 90 samples, 60.00%
		click 4,0.1 => parse | 40 samples, 26.67%
		press m => parse | 40 samples, 26.67%
		press Escape => all | 150 samples, 100.00%
		pick thread worker (101) 27.33% => all | 41 samples, 100.00%
		pick process shop (100) 90.00% => all | 135 samples, 100.00%
		button Reset => all | 150 samples, 100.00%
		drag 0.263,0.063 => all | 30 samples, 100.00%
		search next_token => 1 match: 20 samples, 66.67%
		drag 0.5,0.5 => all | 150 samples, 100.00%
	END
}

@test "search counts its matches, and steps through them from the widest" {
	draw service
	use_page <<-'END'
		search walk => 4 matches: 36 samples, 24.00%
		button Next match => walk | 20 samples, 13.33%
		text matched => 1 of 4 matches: 36 samples, 24.00%
		press n n n => walk | 16 samples, 10.67%
		text matched => 4 of 4 matches: 36 samples, 24.00%
		press n N => walk | 16 samples, 10.67%
		button Previous match => walk | 20 samples, 13.33%
		press Escape / => all | 150 samples, 100.00%
		type next_tok => all | 150 samples, 100.00%
		press Enter Enter => next_token | 15 samples, 10.00%
		press Shift+Enter Escape => next_token | 30 samples, 20.00%
		focused => flames
		value search => next_tok
		click 3,0.5 => main | 90 samples, 60.00%
		text matched => 2 matches: 45 samples, 30.00%; 50.00% of the zoom
		press Escape => all | 150 samples, 100.00%
		search ^(parse|write)$ => 2 matches: 55 samples, 36.67%
		search cart => 1 match: 25 samples, 16.67%
		search Walk => No matches
	END
}

@test "a pasted name finds that name, and a bad pattern says so" {
	draw - <<-'END'
		main;f() 1
		main;printf() 2
		main;fill 4
		main;Map::operator[](int) 8
		main;operator() 16
		main;a.b 32
		main;aXb 64
	END
	use_page <<-'END'
		search f() => 1 match: 1 sample, 0.79%
		search operator[] => 1 match: 8 samples, 6.30%
		search a.b => 1 match: 32 samples, 25.20%
		search ^a.b$ => 2 matches: 96 samples, 75.59%
		search ill() => No matches
		search (fill => No name holds this text, and it is not a valid pattern: Unterminated group
		count #search[aria-invalid=true] => 1
	END
}

@test "matches too narrow to draw are marked, and narrow frames open" {
	long_tail | draw -
	use_page <<-'END'
		marks 3 =>
		search needle => 1 match: 1 sample, 0.01%
		marks 3 => 100
		search tail1500 => 1 match: 1 sample, 0.01%
		marks 3 => 85
		press n => tail1500 | 1 sample, 0.01%
		search leaf => over 500 matches: 2,999 samples, 29.99%; 100.00% of the zoom
		press Escape => all | 10,000 samples, 100.00%
		colour 3,0.7015 => orange
		click 3,0.72 => 688 narrow frames | 688 samples, 6.88%
		reopen => 688 narrow frames | 688 samples, 6.88%
		click 3,0.01 => 100 narrow frames | 100 samples, 1.00%
		click 3,0.005 => tail0001 | 1 sample, 0.01%
		back => 100 narrow frames | 100 samples, 1.00%
		click 2,0.5 => main | 10,000 samples, 100.00%
	END
}

@test "the view lives in the URL, and Reset resets all of it" {
	draw service
	ringprof export --exclude-self '^next_token$' -o other.html
	use_page <<-'END'
		click 4,0.1 => parse | 40 samples, 26.67%
		reopen other.html => parse | 10 samples, 9.52%
		reopen => parse | 40 samples, 26.67%
		press / => parse | 40 samples, 26.67%
		type walk => parse | 40 samples, 26.67%
		back => parse | 40 samples, 26.67%
		value search =>
		forward => parse | 40 samples, 26.67%
		pick program shop 90.00% => parse | 40 samples, 29.63%
		drag 0,0.2 => parse | 30 samples, 100.00%
		press m i => all within parse | 30 samples, 100.00%
		reopen => all within parse | 30 samples, 100.00%
		url => #pick=program+shop&from=0&to=0.03&merged=1&inverted=1&zoom&search=walk
		value search => walk
		value thread => program shop
		count input:checked => 2
		button Reset => all | 150 samples, 100.00%
		url =>
		count input:checked => 0
		value to =>
		back => all within parse | 30 samples, 100.00%
		link #zoom=nonsense&block=7-3&from=x&kind=y&function=z&width=w => all | 150 samples, 100.00%
	END
}

@test "inverting keeps the zoom, either way" {
	draw service
	use_page <<-'END'
		click 4,0.1 => parse | 40 samples, 26.67%
		press i => all within parse | 40 samples, 26.67%
		hover 1,0.9 => parse | native · shop · src/parse.c:20 | 10 samples, 6.67%
		press i => parse | 40 samples, 26.67%
		press Escape i => all | 150 samples, 100.00%
		click 1,0.1 => next_token | 30 samples, 20.00%
		press i => all that lead to next_token | 30 samples, 20.00%
		hover 3,0.9 => main | native · shop · src/main.c:10 | 30 samples, 20.00% | self: 0 samples, 0.00%
	END
}

@test "functions of one name have each their own module and line" {
	draw - <<-'END'
		comm=a module=/bin/a main|at=a.c:1 3
		comm=a module=/bin/a main|at=a.c:2 4
		comm=b module=/bin/b main|at=b.c:9 3
	END
	use_page <<-'END'
		hover 2,0.1 => main | native · a · a.c:2 | 7 samples, 70.00% | self: 7 samples, 70.00%
		hover 2,0.9 => main | native · b · b.c:9 | 3 samples, 30.00% | self: 3 samples, 30.00%
	END
}

@test "the table has the zoom's hottest functions, their callers and their callees" {
	draw service
	use_page <<-'END'
		rows functions => 20.00% 20.00% next_token | 16.67% 16.67% shop::Cart<std::pair<int, long>>::total(std::vector<int> const&) const | 13.33% 24.00% walk
		button Total => all | 150 samples, 100.00%
		rows functions => 0.00% 60.00% _start | 0.00% 60.00% main | 0.00% 27.33% start_thread
		button walk => all | 150 samples, 100.00%
		focused => walk
		text subject => walk
		rows callers => 13.33% main | 13.33% visit | 10.67% start_thread
		rows callees => 13.33% visit | 10.67% render
		text matched => 4 matches: 36 samples, 24.00%
		press Escape => all | 150 samples, 100.00%
		click 4,0.1 => parse | 40 samples, 26.67%
		rows functions => 20.00% 20.00% next_token | 6.67% 26.67% parse | 0.00% 26.67% _start
		rows callers => 26.67% main
	END
}

@test "the list has the busiest process and whole programs, and keeps its keys to itself" {
	draw - <<-'END'
		pid=1 comm=make main 10
		pid=2 comm=cc1 main 50
		pid=3 comm=cc1 main 20
		pid=4 comm=ld main 15
		pid=4 tid=5 comm=helper process=ld main 5
	END
	use_page <<-'END'
		list optgroup[label=Processes] option => process cc1 (2) 50.00% | process cc1 (3) 20.00% | process ld (4) 20.00% | process make (1) 10.00%
		pick program cc1 70.00% => all | 70 samples, 100.00%
		focus thread => all | 70 samples, 100.00%
		press i m n Escape => all | 70 samples, 100.00%
		url => #pick=program+cc1
	END
}

@test "it works from the keyboard, and a screen reader has a name for everything" {
	draw service
	use_page <<-'END'
		roles combobox checkbox searchbox spinbutton application image table => Activity over time | Callees | Callers | Flame graph | From, in seconds | Hottest functions | Inverted | Merge threads | Program, process or thread | Search | To, in seconds
		press Tab Tab Tab Tab Tab Tab Tab => all | 150 samples, 100.00%
		focused => to
		type 0.1 => all | 150 samples, 100.00%
		press Tab => all | 100 samples, 100.00%
		focused => flames
		press Escape ArrowDown ArrowRight => worker | 41 samples, 27.33%
		press ArrowDown ArrowDown Enter c => shop::Cart<std::pair<int, long>>::total(std::vector<int> const&) const | 25 samples, 16.67%
		clipboard => shop::Cart<std::pair<int, long>>::total(std::vector<int> const&) const
		count [role=status] #zoom-name => 1
		press Backspace ArrowDown ArrowRight => walk | 16 samples, 10.67%
		press ArrowLeft ArrowUp ArrowUp => worker | 41 samples, 27.33%
		button Copy => worker | 41 samples, 27.33%
		clipboard => worker
		contrast #subtitle => dark on light
	END
}

@test "it works by touch on a phone, in dark mode" {
	draw events --event wall
	use_page --phone --dark <<-'END'
		overflow => 0
		contrast h1 => light on dark
		contrast #subtitle => light on dark
		contrast td button => light on dark
		contrast #thread => light on dark
		drag 0.2,0.6 => all | 20 ms, 100.00%
		click 3,0.5 => wait_for_lock | 20 ms, 100.00%
		button Reset => all | 50 ms, 100.00%
		button work => all | 50 ms, 100.00%
		rows callers => 20.00% main
	END
}

@test "each sort of code has its colour, and the legend names it" {
	draw - <<-'END'
		main;a_[i] 16
		main;b_[k] 15
		main;c_[j]|module=/srv/app.py 14
		main;d_[j]|module=[java];e_[i] 13
		main;f_[j] 12
		main;g_[l] 11
	END
	use_page <<-'END'
		list #legend li => native | inlined | kernel | Python | Java | inlined Java | JIT | label | thread
		colour 2,0.5 => orange
		colour 3,0.1 => yellow
		colour 3,0.3 => blue
		colour 3,0.45 => green
		colour 3,0.65 => teal
		colour 3,0.8 => olive
		colour 3,0.95 => purple
		hover 3,0.45 => c | Python · app.py | 14 samples, 17.28% | self: 14 samples, 17.28%
		hover 4,0.65 => e | inlined Java · [java] | 13 samples, 16.05% | self: 13 samples, 16.05%
	END
}

@test "one page has each kind of event, in its own unit" {
	draw - <<-'END'
		main;work 10
		kind=off-cpu weight=20ms main;wait_for_lock 2
		kind=alloc measure=3 weight=1048576ns main;churn 5
		kind=heap measure=3 weight=1048576ns main;leak 3
	END
	use_page <<-'END'
		list #kind option => heap | cpu | off-cpu | alloc
		click 3,0.5 => leak | 3 MiB, 100.00%
		pick cpu => all | 10 samples, 100.00%
		pick off-cpu => all | 40 ms, 100.00%
		reopen => all | 40 ms, 100.00%
		rows functions => 100.00% 100.00% wait_for_lock | 0.00% 100.00% main
		pick alloc => all | 5 MiB, 100.00%
	END
}

@test "hostile names stay text" {
	draw hostile
	use_page <<-'END'
		text title => </script><script>alert(1)</script>
		click 3,0.4 => </script><img src=x onerror=alert(2)> | 7 samples, 18.92%
		hover 4,0.5 => <!--<script> | native · lib"x;(2).so | 7 samples, 18.92% | self: 7 samples, 18.92%
		search __proto__ => 1 match: 2 samples, 5.41%; 0.00% of the zoom
		search =>
		pick thread </option><b> (302) 2.70% => all | 1 sample, 100.00%
		reopen => all | 1 sample, 100.00%
		count img, b => 0
		count script => 2
	END
}

@test "a time range takes only its part of a wait" {
	draw events --event off-cpu
	use_page <<-'END'
		count #kind:visible => 0
		click 3,0.5 => wait_for_lock | 40 ms, 100.00%
		drag 0.1,0.5 => wait_for_lock | 15 ms, 100.00%
	END
}

@test "an empty selection opens" {
	draw service --pid 1
	use_page <<-'END'
		search main => No matches
		drag 0.1,0.5 => all | 0 samples, 0.00%
		focus flames => all | 0 samples, 0.00%
		press ArrowDown Enter Backspace i => all | 0 samples, 0.00%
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
		hover 0,0.5 => all | 250 ms → 230 ms (-8.00%)
		hover 3,0.1 => slower | native | 100 ms → 150 ms (+50.00%) | self: 100 ms → 150 ms (+50.00%)
		hover 3,0.93 => gone | native · demo | 30 ms → 0 µs (gone) | self: 30 ms → 0 µs (gone)
		hover 3,0.99 => added | native · demo | 0 µs → 20 ms (new) | self: 0 µs → 20 ms (new)
		colour 3,0.1 => red
		colour 3,0.6 => blue
		rows functions => −60 ms −60 ms faster | +50 ms +50 ms slower | −30 ms −30 ms gone
		search er$ => 2 matches: 220 ms → 210 ms (-4.55%)
		pick Width: old => all | 250 ms → 230 ms (-8.00%)
		click 3,0.1 => faster | 120 ms → 60 ms (-50.00%)
	END
}

@test "in a difference, a block of narrow frames shows its change" {
	long_tail | "$TOOLS/make_profile" old.rprof
	long_tail | sed 's/ 1$/ 2/' | "$TOOLS/make_profile" new.rprof
	ringprof diff --flamegraph page.html old.rprof new.rprof
	use_page <<-'END'
		colour 3,0.1 => grey
		colour 3,0.63 => red
		hover 3,0.63 => 527 narrow frames | under main | 527 ms → 1.054 s (+100.00%)
	END
}

@test "folded stacks are drawn, and compared with a profile in samples" {
	"$TOOLS/make_profile" new.rprof <<<'rate=100 main;work 30'
	printf 'demo;main;work 20\n' >old.folded
	ringprof export -o page.html old.folded
	use_page <<-'END'
		count #timeline:visible, select:visible => 0
		click 3,0.5 => work | 20 samples, 100.00%
	END
	ringprof diff --flamegraph page.html old.folded new.rprof
	use_page <<<'click 3,0.5 => work | 20 samples → 30 samples (+50.00%)'
}
