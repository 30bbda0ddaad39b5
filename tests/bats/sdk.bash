# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# For tests of the SDK and of traced calls. They load work.bash too, and set $source.

speak=$PROGRAMS/sdk-speak

# listen OPTION...: records into profile.rprof, and leaves what ringprof said in the file "said".
listen() {
	ringprof record --source "$source" --symbols table "$@" 2>said || { cat said && return 1; }
	cat said >&2
}

# notes [FILE]: each marker, span and counter in time order, as "KIND: FIELD=VALUE..".
notes() {
	ringprof script -F event,trace "$@" | sed -En 's/^ *((marker|span|counter): .*[^ ]) *$/\1/p'
}

# What the step "each" of sdk-speak says.
each_note() {
	cat <<-'END'
		span: name=outer
		marker: name=hello world 42
		counter: name=db.queue value=-3
		counter: name=load value=0.25
		span: name=db.query
		marker: name=db.row id=-7 bytes=18446744073709551615 flags=0xff ratio=1.5 table=users
		marker: name=bare
	END
}

# count JQ_PATH: a number from info --json, or 0.
count() {
	ringprof info --json | jq "$1 // 0"
}

# chains: each chain of traced functions, and how many calls had it.
chains() {
	ringprof script --event call -F tid,trace | awk '
		{ match($0, / +[^ ]+$/); width = RLENGTH - length($NF); depth = (width - 1) / 2
		  chain[$1, depth] = (depth ? chain[$1, depth - 1] ";" : "") $NF
		  calls[chain[$1, depth]]++ }
		END { for (one in calls) print one, calls[one] }' | LC_ALL=C sort
}

# calls FUNCTION: how often it was called.
calls() {
	ringprof report --event call --json |
		jq --arg name "$1" '[.rows[] | select(.function == $name) | .calls] | add // 0'
}
