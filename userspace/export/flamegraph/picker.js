// SPDX-License-Identifier: GPL-2.0-only
// The list of programs, processes and threads.
"use strict";

const LISTED_CHOICES = 500;

/**
 * What a view's `pick` may be to show a thread.
 * @param {Thread} thread
 */
function pickerKeys([name, tid, process, pid]) {
	return [`program ${process}`, `process ${process} (${pid})`, `thread ${name} (${tid})`];
}

/**
 * Lists each sort with the busiest first.
 * @param {HTMLSelectElement} picker
 * @param {Scene} scene
 */
function fillPicker(picker, { events, view }) {
	const weights = events.weighThreads(), total = weights.reduce((a, b) => a + b, 0);
	const keys = events.data.threads.map(pickerKeys);
	picker.replaceChildren(new Option("Everything", ""));
	["Programs", "Processes", "Threads"].forEach((heading, sort) => {
		/** @type {Map<string, number>} */
		const sums = new Map();
		weights.forEach((weight, thread) => {
			const key = keys[thread][sort];
			if (weight || key === view.pick)
				sums.set(key, (sums.get(key) ?? 0) + weight);
		});
		const group = document.createElement("optgroup");
		group.label = sums.size > LISTED_CHOICES ? `${heading}: the busiest ${LISTED_CHOICES} of ${sums.size}` : heading;
		[...sums].sort((a, b) => b[1] - a[1]).forEach(([key, weight], rank) => {
			if (rank < LISTED_CHOICES || key === view.pick)
				group.append(new Option(`${key} ${formatShare(weight, total)}`, key));
		});
		picker.append(group);
	});
	// A link may name what another recording had.
	if (view.pick && !keys.some(own => own.includes(view.pick)))
		picker.append(new Option(`${view.pick}: not recorded`, view.pick));
	picker.value = view.pick;
}
