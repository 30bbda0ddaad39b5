// SPDX-License-Identifier: GPL-2.0-only
// Makes a function's name fit its box.
"use strict";

/**
 * Replaces what is between each outermost pair of brackets with an ellipsis.
 * @param {string} name
 * @param {string} open
 * @param {string} close
 */
function collapse(name, open, close) {
	let result = "", depth = 0, kept = 0;
	for (let i = 0; i < name.length; i++) {
		// Rust's <T as Trait>::f starts with a bracket, and Go's pkg.(*T).f has one after a dot.
		if (name[i] === open && (depth || /[\w>\])]/.test(name[i - 1] ?? "")) &&
		    !(open === "<" && name.endsWith("operator", i))) {
			if (!depth++)
				result += name.slice(kept, kept = i + 1);
		} else if (name[i] === close && depth && name[i - 1] !== "-" && !--depth && i > kept) {
			result += "…";
			kept = i;
		}
	}
	return result + name.slice(kept);
}

/**
 * Ever shorter forms of a name. What tells C++ and Rust functions apart is near the end, so
 * parameters, template arguments and then leading scopes go before the function's own name does.
 * @param {string} name
 */
function shorterNames(name) {
	const plain = collapse(name, "(", ")");
	const bare = collapse(plain, "<", ">");
	const scopes = bare.replace(/<…>|\(…\)( const)?/g, "").split("::");
	const names = [name, plain, bare, scopes.join("::")];
	for (let kept = Math.min(scopes.length - 1, 3); kept > 0; kept--)
		names.push(scopes.slice(-kept).join("::"));
	return names;
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {string} name
 * @param {number} width
 */
function fitLabel(context, name, width) {
	/** @param {string} text */
	const fits = text => text.length < width / 2 && context.measureText(text).width <= width;
	if (fits(name))
		return name;
	const names = shorterNames(name);
	const whole = names.find(fits);
	if (whole)
		return whole;
	const letters = [...names[names.length - 1]];
	let low = 0;
	for (let high = letters.length; low < high;) {
		const middle = (low + high + 1) >> 1;
		if (fits(letters.slice(0, middle).join("") + "…"))
			low = middle;
		else
			high = middle - 1;
	}
	return low >= 3 ? letters.slice(0, low).join("") + "…" : "";
}
