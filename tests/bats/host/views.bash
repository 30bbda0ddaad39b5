# SPDX-License-Identifier: GPL-2.0-only
# Shared by the tests of report, annotate, diff and top.

bats_require_minimum_version 1.5.0

# shellcheck source=tests/bats/await.bash
source "${BASH_SOURCE[0]%/*}/../await.bash"

setup() {
	export TZ=UTC LC_ALL=C.UTF-8
	unset NO_COLOR
	cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
	[[ -z ${busy-} ]] || kill "$busy" 2>/dev/null || true
	[[ ! -S $BATS_TEST_TMPDIR/tmux ]] || terminal kill-server || true
}

# describe [FILE] < DESCRIPTION
describe() {
	"$TOOLS/make_profile" "${1:-profile.rprof}"
}

describe_hostile() {
	describe "$@" <<-'END'
		comm=a\x1b[31m\x0ab command=x\x1b]0;title\x07 cgroup=/\xff"\x5c module=/lib/e\x1b[2Jvil.so
		main;semi\x3bcolon "quoted" <b> %s%n|at=\x1b[1m\x0d.c:3 30
		main;new\x0aline\x1b[2J\xff\xc2\x9b\xe2\x80\xae 10
	END
}

same() {
	[[ $1 == "$2" ]] || {
		printf 'got:\n%s\nexpected:\n%s\n' "$1" "$2"
		return 1
	}
}

# is_plain_text FILE: valid UTF-8, without controls or direction overrides.
is_plain_text() {
	iconv -f UTF-8 -t UTF-8 "$1" >/dev/null &&
		! grep -aP '[\x{00}-\x{09}\x{0b}-\x{1f}\x{7f}-\x{9f}\x{202e}]' "$1"
}

terminal() {
	(cd "$BATS_TEST_TMPDIR" && tmux -u -S tmux -f /dev/null "$@" 3>&-)
}

# in_terminal COLUMNS ROWS COMMAND: its status is shown when it ends.
in_terminal() {
	terminal new-session -d -x "$1" -y "$2" -e "PATH=$PATH" bash -c "$3"'; echo "exit $?"; read -r'
}

# shellcheck disable=SC2120 # tests pass -e, for colours
screen() {
	terminal capture-pane -p "$@"
}

# shows REGEX: the screen does.
shows() {
	local text
	text=$(screen)
	grep -qE -- "$1" <<<"$text" || { echo "$text" && false; }
}

# press KEY.. REGEX
press() {
	terminal send-keys "${@:1:$#-1}"
	await shows "${!#}"
}
