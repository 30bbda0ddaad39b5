# SPDX-License-Identifier: GPL-2.0-only
# Turns a --help text into a man page. The text has its usage, then paragraphs, and then sections
# under headings that end in a colon. Two spaces separate a term in a section from its meaning.

function escape(text) {
	gsub(/\\/, "\\e", text)
	gsub(/-/, "\\-", text)
	gsub(/'/, "\\(aq", text)
	gsub(/\^/, "\\(ha", text)
	sub(/^ +/, "", text)
	return (text ~ /^\./ ? "\\&" : "") text
}

function start_section(title) {
	if (section == "EXAMPLES")
		print ".EE"
	section = title
	print ".SH " title
	if (section == "EXAMPLES")
		print ".EX"
	if (section == "SEE ALSO" && name != "ringprof")
		print ".BR ringprof (1),"
}

BEGIN {
	printf ".TH %s 1 \"\" \"ringprof %s\" \"ringprof manual\"\n.nh\n.ad l\n", toupper(name), version
	start_section("NAME")
	print name " \\- " escape(summary)
	start_section("SYNOPSIS")
}

section == "SYNOPSIS" {
	sub(/^Usage:/, "")
	if (NF)
		print "\\fB" escape($0) "\\fR\n.br"
	else
		start_section("DESCRIPTION")
	next
}

!NF {
	after_blank = 1
	next
}

# A remark in brackets after a heading becomes the section's first sentence.
after_blank && /^[A-Z].*:$/ {
	after_blank = 0
	count = split($0, parts, / \(|\)?:$/)
	start_section(toupper(parts[1]))
	if (count > 2)
		print escape(toupper(substr(parts[2], 1, 1)) substr(parts[2], 2)) "."
	next
}

after_blank {
	after_blank = 0
	print ".PP"
}

section != "EXAMPLES" && match($0, /^  [^ ]+( [^ ]+)*  /) {
	term = escape(substr($0, 1, RLENGTH - 2))
	if (section == "COMMANDS")
		print ".TP\n.BR ringprof\\-" term " (1)"
	else
		print ".TP\n\\fB" term "\\fR"
	$0 = substr($0, RLENGTH)
}

{ print escape($0) }

END { print "(in\n.I share/doc/ringprof\nunder the installation's prefix)." }
