#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Every view, filter and key, on profiles whose answers are known.

load views

# Counts are powers of two, so a total says exactly which lines were selected.
describe_machine() {
	describe <<-'END'
		pid=10 comm=web command=web\x20-p\x2080 cgroup=/srv/web module=/bin/web tags=zone=a,role=web
		time=0 main|at=m.c:1;serve|at=s.c:5;parse_[i]|at=p.h:7 1
		time=1 tid=11 comm=worker process=web cpu=1 main|at=m.c:1;serve|at=s.c:6 2
		time=2 cpu=2 main|at=m.c:2;read|module=/lib/libc.so;vfs_read_[k] 4
		pid=20 comm=db command=db cgroup=/srv/webdb module=/bin/db host=other kernel=6.12 tags=zone=b
		time=3 [truncated];?|address=0x1234 8
		time=4 pid=2 comm=ksoftirqd command= cgroup=/ context=softirq net_rx_[k] 16
		time=5 kind=off-cpu weight=1s field=state:sleep main;nap 2
		time=7 kind=sched:switch main;yield 3
	END
}

total() {
	ringprof report --json "$@" | jq .total
}

# own JQ-STRING ARGUMENT..: "NAME=SELF" for the rows that have time of their own.
own() {
	ringprof report --json "${@:2}" |
		jq -r "[.rows[] | select(.self > 0) | \"$1=\(.self)\"] | join(\" \")"
}

@test "flat: self and total, with recursion counted once" {
	describe <<-'END'
		main;walk;walk;walk 6
		main;walk;leaf 3
		main 1
	END
	same "$(ringprof report)" "cpu: 10 samples (10.0 ms) at 1,000 Hz, over 10.0 ms

  Self  Samples    Total  Module  Function
60.00%        6   90.00%  demo    walk
30.00%        3   30.00%  demo    leaf
10.00%        1  100.00%  demo    main"
	same "$(own '\(.function)' --sort total)" "main=1 walk=6 leaf=3"
	same "$(own '\(.function)' --limit 1)" "walk=6"
	same "$(own '\(.function)' --min-percent 30)" "walk=6 leaf=3"
	same "$(ringprof report --graph --json | jq -c '.rows[] | select(.function == "walk") |
		[.total, (.callers, .callees | map([.function, .total]))]')" \
		'[9,[["main",9],["walk",6]],[["walk",6],["leaf",3]]]'
}

@test "tree, callers and graph" {
	describe <<-'END'
		main;a;shared 5
		main;b;shared 3
		main;b 1
		other 1
	END
	same "$(ringprof report --tree | tail -n +3)" ' Total  Samples    Self  Module  Function
90.00%        9          demo    main
50.00%        5          demo    |-a
50.00%        5  50.00%  demo    | `-shared
40.00%        4  10.00%  demo    `-b
30.00%        3  30.00%  demo      `-shared
10.00%        1  10.00%  demo    other'
	nodes() {
		ringprof report --json "$@" | jq -j '.rows[] | "\(.depth):\(.function // .comm)=\(.total) "'
	}
	same "$(nodes --callers --min-percent 20)" "0:shared=8 1:a=5 2:main=5 1:b=3 2:main=3 "
	same "$(nodes --tree --limit 4)" "0:main=9 1:a=5 2:shared=5 1:b=4 "
	same "$(nodes --callers --by comm --limit 3)" "0:demo=10 1:shared=8 2:a=5 "
	same "$(ringprof report --graph --limit 2 | sed -n 8,10p)" '30.00%        3          demo      from b
50.00%        5          demo      from a
80.00%        8  80.00%  demo    shared'
}

@test "filters of tasks and CPUs" {
	describe_machine
	same "$(total)" 31
	same "$(total --pid 10)" 7
	same "$(total --pid 2,20)" 24
	same "$(total --tid 11)" 2
	same "$(total --comm worker)" 2
	same "$(total --comm web)" 7
	same "$(total --comm 'ksoft*,db')" 24
	same "$(total --cpu 1-2)" 6
	same "$(total --cgroup /srv/web)" 7
	same "$(total --cgroup /sys/fs/cgroup/srv/)" 15
	same "$(total --pid 10 --cpu 0)" 1
}

@test "filters of time, in seconds and by the clock" {
	describe_machine
	same "$(total --time 1,3)" 6
	same "$(total --time ,1500ms)" 3
	same "$(total --time 3,)" 24
	same "$(total --time 22:13:21,22:13:22.5)" 6
	same "$(TZ=XXX-2 total --time 00:13:23,00:14)" 24
	same "$(total --time '2023-11-14 22:13:22,2023-11-14T23:13:24+01:00')" 12
	same "$(total --time 1700000001,1700000002.002)" 4
	same "$(total --event off-cpu --time 5.5,6.25)" 750000
}

@test "filters of frames" {
	describe_machine
	same "$(own '\(.function)')" "net_rx=16 db+0x1234=8 vfs_read=4 serve=2 parse=1"
	same "$(own '\(.function)' --user-only)" "db+0x1234=8 read=4 serve=2 parse=1"
	same "$(ringprof report --json --kernel-only | jq -c '[.rows[].function]')" '["net_rx","vfs_read"]'
	same "$(own '\(.function)' --focus '^serve$')" "serve=2 parse=1"
	same "$(own '\(.function)' --focus vfs_ --user-only)" "read=4"
	same "$(total --exclude 'serve|truncated')" 20
	same "$(own '\(.function)' --pid 10 --exclude-self serve)" "vfs_read=4 parse=1"
	same "$(ringprof report --json --pid 10 --exclude-self serve | jq '.rows[0].self_percent')" 80
	same "$(own '\(.function)' --pid 10 --no-inline)" "vfs_read=4 serve=3"
}

@test "kinds of events" {
	describe_machine
	same "$(own '\(.function)' --event off-cpu)" "nap=2000000"
	same "$(own '\(.function)' --event 'sched:*')" "yield=3"
	same "$(own '\(.event)' --event wall --by event)" "off-cpu=2000000 cpu=31000"
	same "$(own '\(.state)' --event off-cpu --by state)" "sleep=2000000"
	run -1 ringprof report --event nothing
	[[ $output == *"one of: cpu, off-cpu, sched:switch"* ]]
	run -1 ringprof report --event cpu,sched:switch

	describe <<<'kind=faults main 3'
	same "$(ringprof report --json | jq -c '[.event, .unit, .total]')" '["faults","events",3]'
}

@test "every key" {
	describe_machine
	same "$(own '\(.file):\(.line)' --by line --focus serve)" "s.c:6=2 p.h:7=1"
	same "$(own '\(.file)' --by file)" "=28 s.c=2 p.h=1"
	same "$(own '\(.module)' --by module)" "[kernel]=20 /bin/db=8 /bin/web=3"
	same "$(own '\(.tid)/\(.thread)' --by thread)" "2/ksoftirqd=16 20/db=8 10/web=5 11/worker=2"
	same "$(own '\(.pid)/\(.process)' --by process)" "2/ksoftirqd=16 20/db=8 10/web=7"
	same "$(own '\(.comm)' --by comm)" "ksoftirqd=16 db=8 web=5 worker=2"
	same "$(own '\(.command)' --by command)" "ksoftirqd=16 db=8 web -p 80=7"
	same "$(own '\(.cpu)' --by cpu)" "0=25 2=4 1=2"
	same "$(own '\(.cgroup)' --by cgroup)" "/=16 /srv/webdb=8 /srv/web=7"
	same "$(own '\(.context)' --by context)" "softirq=16 user=11 kernel=4"
	same "$(own '\(.host)' --by host)" "other=24 testhost=7"
	same "$(own '\(.kernel)' --by kernel)" "6.12=24 6.1.0-test=7"
	same "$(own '\(.tags)' --by tag)" "zone=b=24 zone=a,role=web=7"
	same "$(own '\(.zone)/\(.role)' --by zone,tag:role)" "b/=24 a/web=7"
	same "$(own '\(.comm)/\(.module)' --by comm,module --pid 10)" \
		"web/[kernel]=4 worker//bin/web=2 web//bin/web=1"
}

@test "a reused pid is two processes, and a renamed thread is one" {
	describe <<-'END'
		forked=0 main 4
		forked=1 process=demo comm=early main 1
		forked=1 process=demo comm=late main 2
	END
	same "$(own '\(.pid)' --by process)" "100=4 100=3"
	same "$(own '\(.thread)' --by thread)" "demo=4 late=3"
}

@test "files of different rates merge by time, and one name in two modules stays two" {
	describe a <<<'rate=100 main;work 1'
	describe b <<<$'main;work 5\nmain;work|module=/lib/x.so 2'
	same "$(own '\(.module)' a b)" "/usr/bin/demo=15 /lib/x.so=2"
}

@test "processes: the tree, with exec, a reused pid and a child without samples" {
	describe <<-'END'
		pid=5 comm=make main 100
		pid=6 ppid=5 forked=1 exited=1.1 comm=make main 10
		pid=6 ppid=5 forked=1 exec=1.1 exited=3 comm=cc command=cc\x20a.c main 30
		pid=7 ppid=6 forked=2 exited=2.5 comm=as main 0
		pid=6 ppid=5 forked=4 exited=4.5 comm=ld time=4.94 main 60
	END
	same "$(ringprof report --processes | tail -n +3)" 'PID    Start     Wall      CPU    Total  Command
  5  0.000 s  >5.00 s   100 ms  100.00%  make
  6  1.000 s   2.00 s  40.0 ms   20.00%  |-cc a.c
  7  2.000 s   500 ms                    | `-as
  6  4.000 s   500 ms  60.0 ms   30.00%  `-ld'
	same "$(ringprof report --processes --json --comm cc |
		jq -c '.rows | map([.depth, .command, .wall_s, .cpu_s])')" '[[0,"make",5,0],[1,"cc a.c",2,0.03]]'
}

@test "the header gives each reason for doubt, and only when it applies" {
	describe <<-'END'
		lost=7 throttled=9
		[truncated];work 1
		main;wake_[k];_raw_spin_unlock_irqrestore_[k] 3
		main 96
	END
	run -0 ringprof report
	[[ $output == *"7 samples or records were lost"*"1.00% of stacks are truncated"*"rate was lowered"* ]]
	[[ $output != *interrupts* ]]
	run -0 ringprof report --exclude-self main
	[[ $output == *"filters keep 4.0%"*"75.0% of the time is where interrupts are turned back on"* ]]
}

@test "hostile names stay text in every view" {
	describe_hostile
	for view in --flat --graph --tree --callers --processes --by={line,comm,command,cgroup,module}; do
		ringprof report "$view" >text
		is_plain_text text
		same "$(total "$view")" 40
	done
	same "$(ringprof report --tree | wc -l)" 6
	same "$(own '\(.function)' --limit 1)" 'semi;colon "quoted" <b> %s%n=30'
}

@test "a terminal gets colour and lines that fit; a pipe gets whole names" {
	name="app::Table<$(printf 'std::pair<int, long>, %.0s' {1..9})int>::find(std::string const&) const"
	describe <<<"main;$name 1"
	ringprof report | grep -qF "$name"
	in_terminal 80 24 'ringprof report'
	await shows 'exit 0'
	screen | grep -qE '^100.00% .* app::Table<\.\.>::find\(\.\.\) const$'
	screen -e | grep -q $'\e\\[31m'
	in_terminal 80 24 'NO_COLOR=1 ringprof report; echo plain'
	await shows plain
	same "$(screen -e | grep -c $'\e')" 0
}

@test "a closed pipe is quiet, whether or not SIGPIPE is ignored" {
	"$TOOLS/make_profile" profile.rprof --synthetic 2000 2000
	for action in - ''; do
		# shellcheck disable=SC2064
		(trap "$action" PIPE && ringprof report 2>errors | head -1) | grep -q '2,000 samples'
		same "$(cat errors)" ""
	done
}

@test "empty selections, deep stacks and bad usage" {
	describe </dev/null
	for view in --flat --graph --tree --callers --processes; do
		same "$(total $view)" 0
		ringprof report $view | grep -q '0 samples'
	done
	describe <<<"$(printf 'f;%.0s' {1..4095})f 1"
	same "$(ringprof report --tree --json | jq '.rows[-1].depth')" 4095
	run -0 ringprof report --pid 1
	[[ $output == *"filters leave none"* ]]
	for words in '--by colour' '--pid x' '--time 3' '--time 3,2' '--time 25:00,' '--focus (' \
		'--limit -1' '--min-percent 101' '--tree --flat' '--user-only --kernel-only'; do
		# shellcheck disable=SC2086
		run -2 ringprof report $words
		[[ $output == "ringprof: "* ]]
	done
}

@test "unnamed code has a row for each unwind entry, and advice; script keeps the address" {
	describe <<<$'architecture=x86_64\nmain;?|address=0x14|offset=4 3\nmain;?|address=0x18|offset=8 2\nmain;?|address=0x21 1'
	same "$(ringprof export -f folded profile.rprof)" $'demo;main;demo+0x10 5\ndemo;main;demo+0x21 1'
	ringprof report profile.rprof | grep '^100.0% is in code without names, as in demo: .*symbolize'
	ringprof script profile.rprof | grep ' 18 demo+0x18 '
}

@test "functions of one name in different files are told apart, but not one function's files" {
	describe <<-'END'
		architecture=x86_64
		init|at=src/a.c:1|address=0x10 3
		init|at=src/b.c:1|address=0x20 2
		loop|at=src/a.c:9|address=0x30 1
		loop|at=src/cases.h:1|address=0x38|offset=8 1
	END
	same "$(ringprof export -f folded profile.rprof)" $'demo;init [a.c] 3\ndemo;init [b.c] 2\ndemo;loop 2'
}

@test "info's advice on missing unwind information fits the language" {
	describe <<<$'end=2\n[truncated];f|at=a.rs:1|module=/rust 2\n[truncated];g|at=a.c:1|module=/c 1'
	ringprof info profile.rprof >out
	grep -A1 ' /rust: ' out | grep force-unwind-tables
	grep -A1 ' /c: ' out | grep -- -fasynchronous-unwind-tables
}

@test "--timeline finds the spike and its process, and --time takes its ranges" {
	describe <<-'END'
		pid=1 comm=steady main;tick 3000
		pid=2 comm=cron cpu=1 time=1200ms main;backup 300
		pid=3 comm=cron cpu=2 time=1200ms main;backup 250
	END
	run -0 ringprof report --timeline
	grep -E '^1\.2,1\.3 +300 +#{20} +steady \(1\) 33%, cron \(2\) 33%, cron \(3\) 33%$' <<<"$output"
	grep -E '^2\.9,3\.0 +100 +#{7} +steady \(1\) 100%$' <<<"$output"
	same "${lines[-1]}" 'The busiest stretch is --time 1.2,1.5'
	same "$(ringprof report --timeline --by comm --time 1.4,1.5 -n 2 --json | jq -c '.rows | map([.time, (.parts[] | .comm, .total)])')" \
		'[["1.40,1.45","cron",100,"steady",50],["1.45,1.50","steady",50,"cron",50]]'

	describe <"$ROOT/tests/profiles/events.txt"
	for kind in cpu off-cpu wall; do
		ringprof report --timeline --event $kind -n 7 --json | jq -r '.rows[] | "\(.time) \(.total)"' >stretches
		same "$(wc -l <stretches)" 5
		while read -r range total; do
			same "$(ringprof report --event $kind --time "$range" --json | jq .total)" "$total"
		done <stretches
	done
}

@test "--by stack has whole stacks, whatever their lines" {
	describe <<-'END'
		main|at=a.c:1;a\x3bb 3
		main|at=a.c:2;a\x3bb 4
		comm=other main;read_[k] 3
	END
	same "$(ringprof report --by stack --json | jq -c '.rows | map([.stack, .self])')" '[[["main","a;b"],7],[["main","read"],3]]'
	ringprof report --by comm,stack | grep -E '^30.00% +3 +other +main;read$'
}

@test "--module keeps the samples in a module, and --own-code charges libraries to their callers" {
	describe <<-'END'
		main;sort_rows;std::sort_[i]|at=/usr/include/c++/12/bits/algo.h:9;memcmp|module=/lib/libc.so.6 32
		main;pack;deflate|module=/lib/libz.so.1;memcpy|module=/lib/libc.so.6;fault_[k] 16
		main;qsort|module=/lib/libc.so.6;compare 8
		main;plugin|module=/opt/libmine.so;crc32|module=/lib/libz.so.1 4
		module=/usr/bin/python3.11 main;load_[j]|module=/srv/app.py|at=/srv/app.py:3;loads_[j]|module=/usr/lib/python3.11/json.py|at=/usr/lib/python3.11/json.py:1;PyLong_New 2
		kthread_[k] 1
	END
	own() {
		ringprof report --json "$@" | jq -r '[.rows[] | select(.self > 0) | "\(.function) \(.self)"] | join(", ")'
	}
	same "$(own --module libc)" 'memcmp 32'
	same "$(own --module '/lib/libz*,kernel')" 'fault 16, crc32 4, kthread 1'
	same "$(own --own-code)" 'sort_rows 32, pack 16, compare 8, main 4, load 2, kthread 1'
	same "$(own --own-code=demo,libmine --module libz)" 'plugin 4'
	ringprof export -f folded --own-code | grep -x 'demo;main;pack 16'
}

@test "--by command keeps the file's name on a narrow terminal" {
	command='/usr/lib/gcc/x86_64-linux-gnu/12/cc1 -quiet -I include -imultiarch x86_64-linux-gnu -D NDEBUG'
	command+=' /home/someone/project/src/parser.c -quiet -dumpdir build/ -mtune=generic -O2 -o /tmp/ccA1b2C3.s'
	describe <<<"command=${command// /\\x20} main 1"
	in_terminal 60 10 'ringprof report --by command'
	await shows '^100.00% +1  cc1 \.\. .*parser\.c'
}
