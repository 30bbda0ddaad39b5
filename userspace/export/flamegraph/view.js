// SPDX-License-Identifier: GPL-2.0-only
// What the user has chosen to see. It lives in the URL, so Back, reloading and links all work.
"use strict";

/** Each is text, and empty by default. */
const DEFAULT_VIEW = {
	kind: "",
	pick: "", // a program, a process or a thread: see picker.js
	from: "", // seconds
	to: "",
	merged: "",
	inverted: "",
	width: "", // in a difference, "old" or "new"
	zoom: "", // a way from the outermost frame
	leaf: "", // the zoom of the inverted graph: a way from the innermost frame
	block: "", // "FROM-TO": the narrow children of the zoom that were opened
	search: "",
	function: "", // the one picked in the table
	sort: "", // the table's: "total"
};

/** @typedef {typeof DEFAULT_VIEW} View */

/** @returns {View} */
function readView() {
	const given = new URLSearchParams(location.hash.slice(1));
	return /** @type {View} */ (Object.fromEntries(Object.keys(DEFAULT_VIEW).map(key => [key, given.get(key) ?? ""])));
}

/** @param {View} view */
function viewText(view) {
	return String(new URLSearchParams(Object.entries(view).filter(([, value]) => value)));
}

/**
 * @param {View} view
 * @param {boolean} replace Whether Back should pass over the view before, as while typing.
 */
function writeView(view, replace) {
	const text = viewText(view), url = location.href.split("#")[0] + (text && "#") + text;
	if (text !== viewText(readView()))
		history[replace ? "replaceState" : "pushState"](null, "", url);
}

/**
 * @param {View} view
 * @returns {TimeRange?}
 */
function rangeOf({ from, to }) {
	/** @param {string} seconds */
	const parse = seconds => Math.round(parseFloat(seconds) * 1e6);
	const range = { from: parse(from) || 0, to: Number.isNaN(parse(to)) ? Infinity : parse(to) };
	return range.from || range.to < Infinity ? range : null;
}
