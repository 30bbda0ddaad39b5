// SPDX-License-Identifier: GPL-2.0-only
// Spins under a known stack, in a thread named "=node".
const { writeFileSync } = require("fs");

function hot(turns) {
	let sum = 0;
	for (let i = 0; i < turns; i++) sum = (sum + i) | 0;
	return sum;
}

function outer() {
	writeFileSync("/proc/thread-self/comm", "=node");
	hot(4e6);
	writeFileSync("/proc/thread-self/comm", "between");
}

// On a busy host, a guest can go without timer interrupts for the whole of one run.
for (let run = 0; run < 5; run++) outer();
