# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash

# interrupt_rate CPU COMMAND...: that CPU's timer interrupts and function calls a second, meanwhile.
# It is exported, so `bash -c` in a recorded command has it too.
interrupt_rate() {
	local before began

	before=$(interrupts "$1") began=${EPOCHREALTIME/./}
	"${@:2}" >&2
	echo $((($(interrupts "$1") - before) * 1000000 / (${EPOCHREALTIME/./} - began)))
}

interrupts() {
	awk -v cpu="$1" '/LOC:|CAL:/ { total += $(cpu + 2) } END { print total }' /proc/interrupts
}

# below ACTUAL LIMIT
below() {
	echo "$1, expected below $2"
	(($1 < $2))
}

export -f interrupt_rate interrupts below
