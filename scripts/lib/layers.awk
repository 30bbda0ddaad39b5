# SPDX-License-Identifier: GPL-2.0-only
# Reports each include in userspace/ that points up or sideways.
BEGIN {
	count = split("sdk;base;binary profile;unwind symbols;capture report export;cli", layers, ";")
	for (level = 1; level <= count; level++) {
		split(layers[level], folders, " ")
		for (i in folders)
			height[folders[i]] = level
	}
}

function complain(message) {
	print FILENAME ":" FNR ": " message
	failed = 1
}

/^#[ \t]*include[ \t]*("|<uapi\/)/ {
	parts = split(FILENAME, path, "/")
	from = path[parts - 1]
	split($0, quoted, /["<>]/)
	to = quoted[2]
	if (!sub(/\/.*/, "", to))
		to = from

	if (to == "uapi") {
		if (from != "capture")
			complain("only capture/ may include uapi/")
	} else if (to != from && !(to in height && from in height && height[to] < height[from])) {
		complain(from "/ may not include " to "/")
	}
}

END { exit failed }
