#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Drives top in tmux.

load views

describe_server() {
	printf 'int parse(void)\n{\n\treturn slow_line();\n}\n' >parse.c
	describe <<-'END'
		main;serve;parse|at=parse.c:3 60
		main;serve;parse|at=parse.c:2;lex 10
		pid=7 comm=helper main;app::Log<std::map<std::string, std::vector<std::string> > >::write(int) 30
	END
}

@test "top: callers, callees and annotation" {
	describe_server
	in_terminal 80 24 'ringprof top profile.rprof'
	await shows '^60.00% +60 +70.00% +demo +parse$'
	await shows 'app::Log<std::map<\.\.> >::write\(int\)$'
	press Enter '70.00% +70 +demo +from serve$'
	await shows '10.00% +10 +demo +to lex$'
	press a '85.71% +85.71% +3 +return slow_line'
	press d 'cannot read /usr/bin/demo'
	press Left Up Enter 'Callers and callees of serve'
	press Left Left 'Functions by self'
	press q 'exit 0'
}

@test "top: search, sorting, processes and help" {
	describe_server
	in_terminal 80 24 'ringprof top profile.rprof'
	await shows '1/5$'
	press / LEX Enter 'matching LEX +1/1$'
	press Escape 'by self +1/5$'
	press s End 'by total +5/5$'
	press b '30.00% +30 +7 +helper'
	press Down Enter '30 samples .* process 7'
	press '?' 'pause or resume'
	press q 'exit 0'
}

@test "top: hostile names, NO_COLOR and a tiny window" {
	describe_hostile
	in_terminal 80 24 'NO_COLOR=1 ringprof top profile.rprof'
	await shows 'semi;colon "quoted" <b> %s%n$'
	await shows 'new line\?\[2J\?+$'
	same "$(screen -e | grep -cE $'\e\\[3[0-8]')" 0
	terminal resize-window -x 8 -y 3
	terminal send-keys Enter a Left Left
	terminal resize-window -x 80 -y 24
	press End 'by self +3/3$'
	press q 'exit 0'
}

@test "top: without a terminal it says what to use" {
	describe_server
	run -1 ringprof top profile.rprof
	[[ $output == *"needs a terminal"*"ringprof report"* ]]
	run -2 ringprof top -F 99 profile.rprof
}

@test "top: live, it follows a running program, pauses, and keeps its last view when the program ends" {
	ringprof record --source perf -o probe -- true || skip "perf_event_open is not allowed here"
	"$PROGRAMS/stages" 100000000 3>&- &
	busy=$!
	in_terminal 80 24 "ringprof top --source perf -F 200 --no-inline -p $busy"
	await shows '% +stages +middle$'
	press p 'paused$'
	press / middle Enter Enter 'stages +from main$'
	press p 'live$'
	kill "$busy"
	await shows 'ended$'
	press q 'exit 0'
}

@test "top: it passes on why it cannot record" {
	in_terminal 80 24 'ringprof top -F 999999'
	await shows 'exit 2'
	screen | grep -q '^ringprof: .*-F'
}
