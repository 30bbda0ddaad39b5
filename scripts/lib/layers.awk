# SPDX-License-Identifier: GPL-2.0-only
# Reports each include in userspace/ that points up or sideways.
BEGIN {
	# Each list starts with its lowest layer. Folders that share a layer do not see each other.
	lower = "sdk;base;binary profile;unwind symbols"
	add_layers(lower ";privsep;source;track;events runtimes sdk_reader;collect;store;record;cli")
	add_layers(lower ";report export;cli")

	# arch/ has the machine's part of these folders, so it sees them and they see it.
	allow("unwind symbols source track events runtimes sdk_reader report", "arch")
	allow("arch", "base binary profile unwind symbols report")
	allow("source track events runtimes sdk_reader collect arch", "uapi")
}

function allow(includers, included,    from, to, i, j) {
	split(includers, from, " ")
	split(included, to, " ")
	for (i in from)
		for (j in to)
			allowed[from[i], to[j]] = 1
}

function add_layers(list,    layers, upper, below) {
	for (upper = split(list, layers, ";"); upper > 1; upper--)
		for (below = 1; below < upper; below++)
			allow(layers[upper], layers[below])
}

# The first folder of a path within userspace/, or nothing for a bare name.
function folder_of(path) {
	sub(/^userspace\//, "", path)
	return sub(/\/.*/, "", path) ? path : ""
}

/^#[ \t]*include[ \t]*("|<uapi\/)/ {
	split($0, quoted, /["<>]/)
	from = folder_of(FILENAME)
	to = folder_of(quoted[2])
	if (to != "" && to != from && !((from, to) in allowed)) {
		print FILENAME ":" FNR ": " from "/ may not include " to "/"
		failed = 1
	}
}

END { exit failed }
