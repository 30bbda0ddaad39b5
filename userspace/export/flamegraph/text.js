// SPDX-License-Identifier: GPL-2.0-only
// Puts text on the page. Names get there only as textContent and canvas text, never as markup.
"use strict";

const NUMBERS = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 */
function element(id, type) {
	const found = document.getElementById(id);
	if (!(found instanceof type))
		throw new Error(`the page has no ${id}`);
	return found;
}

/**
 * A screen reader repeats a status whenever it is set, so what is unchanged is left alone.
 * @param {string} id
 * @param {string} text
 */
function setText(id, text) {
	const target = element(id, HTMLElement);
	if (target.textContent !== text)
		target.textContent = text;
}

/** @param {string} colour */
function makeSwatch(colour) {
	const swatch = document.createElement("i");
	swatch.style.background = colour;
	return swatch;
}

/**
 * @param {number} part
 * @param {number} whole
 */
function formatShare(part, whole) {
	return `${(whole ? 100 * part / whole : 0).toFixed(2)}%`;
}

/** @param {number} microseconds */
function formatTime(microseconds) {
	const [divisor, unit] =
		microseconds >= 1e6 ? [1e6, "s"] : microseconds >= 1e3 ? [1e3, "ms"] : [1, "µs"];
	return `${Number((microseconds / divisor).toPrecision(4))} ${unit}`;
}

/** @param {number} bytes */
function formatSize(bytes) {
	const units = ["B", "KiB", "MiB", "GiB", "TiB"];
	const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
	return `${Number((bytes / 1024 ** power).toPrecision(4))} ${units[power]}`;
}

/**
 * @param {Heading} heading
 * @param {number} weight
 */
function formatAmount({ unit, perUnit }, weight) {
	if (unit === "microseconds")
		return formatTime(weight / perUnit);
	if (unit === "bytes")
		return formatSize(weight);
	const count = NUMBERS.format(weight / perUnit);
	return `${count} ${count === "1" ? unit.slice(0, -1) : unit}`;
}

/**
 * An amount and its share, or the two amounts of a difference.
 * @param {Heading} heading
 * @param {number[]} sides
 * @param {number} whole
 */
function formatWeights(heading, [first, second], whole) {
	if (second === undefined)
		return `${formatAmount(heading, first)}, ${formatShare(first, whole)}`;
	const change = first && second ? (second >= first ? "+" : "") + formatShare(second - first, first) :
		first ? "gone" : second ? "new" : "none";
	return `${formatAmount(heading, first)} → ${formatAmount(heading, second)} (${change})`;
}
