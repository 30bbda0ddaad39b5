// SPDX-License-Identifier: GPL-2.0-only
// The table of the hottest functions within the zoom, and the callers and callees of one of them.
"use strict";

const LISTED_FUNCTIONS = 50;
const LISTED_NEIGHBOURS = 20;

class Table {
	/** @param {(change: Partial<View>) => void} go */
	constructor(go) {
		this.go = go;
		element("by-self", HTMLElement).onclick = () => go({ sort: "" });
		element("by-total", HTMLElement).onclick = () => go({ sort: "total" });
	}

	/**
	 * @param {Scene} scene
	 * @param {number} frame
	 * @param {number[]} weights
	 */
	makeRow({ recording, events, whole, picked }, frame, weights) {
		const [name, category, module, colour] = recording.data.frames[frame];
		const row = document.createElement("tr"), button = document.createElement("button");
		for (const weight of weights)
			row.insertCell().textContent = !recording.data.isDifference ? formatShare(weight, whole) :
				(weight < 0 ? "−" : "+") + formatAmount(events.heading, Math.abs(weight));
		button.append(makeSwatch(colour), name);
		button.title = [name, category, module].filter(Boolean).join(" · ");
		button.dataset.frame = String(frame);
		button.setAttribute("aria-pressed", String(frame === picked));
		button.onclick = () => this.go({ function: frame === picked ? "" : recording.keyOf(frame) });
		row.insertCell().append(button);
		return row;
	}

	/**
	 * @param {string} id
	 * @param {Scene} scene
	 * @param {number[]} frames
	 * @param {Tally[]} columns
	 */
	fill(id, scene, frames, columns) {
		element(id, HTMLElement).replaceChildren(
			...frames.map(frame => this.makeRow(scene, frame, columns.map(column => column.sums[frame]))));
	}

	/** @param {Scene} scene */
	show(scene) {
		const { functions, zoom, found, view } = scene, { frames } = scene.recording.data, { self, total } = functions;
		const focused = document.activeElement instanceof HTMLElement && document.activeElement.dataset.frame;

		const hottest = (view.sort ? total : self)
			.largest(LISTED_FUNCTIONS, frame => total.seenIn[frame] && (!found || found.marked[frame]));
		this.fill("functions", scene, hottest, [self, total]);
		element("by-self", HTMLElement).parentElement?.setAttribute("aria-sort", view.sort ? "none" : "descending");
		element("by-total", HTMLElement).parentElement?.setAttribute("aria-sort", view.sort ? "descending" : "none");

		const subject = [scene.picked, zoom.box.frame, hottest[0]].find(frame => total.seenIn[frame]) ?? NO_FRAME;
		const { callers, callees } = functions.neighbours(subject);
		setText("subject", frames[subject]?.[0] ?? "");
		this.fill("callers", scene, callers.largest(LISTED_NEIGHBOURS), [callers]);
		this.fill("callees", scene, callees.largest(LISTED_NEIGHBOURS), [callees]);

		// The button that was pressed has been replaced, and the keyboard must not lose its place.
		if (focused) {
			const successor = document.querySelector(`#functions [data-frame="${focused}"]`);
			(successor instanceof HTMLElement ? successor : element("subject", HTMLElement)).focus();
		}
	}
}
