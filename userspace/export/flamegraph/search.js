// SPDX-License-Identifier: GPL-2.0-only
// Finds the frames that a query names, and the boxes that show them.
"use strict";

const LISTED_MATCHES = 500;

/**
 * A query is text if any name holds it, so that `f()` and `operator[]` can be pasted. Only
 * otherwise is it a regular expression. Case matters only if it has a capital.
 * @param {Frame[]} frames
 * @param {string} query
 * @returns {{ marked: Uint8Array, remark: string }}
 */
function markFrames(frames, query) {
	const flags = query === query.toLowerCase() ? "i" : "";
	const escaped = query.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
	/** @param {RegExp} pattern */
	const mark = pattern => Uint8Array.from(frames, ([name]) => Number(pattern.test(name)));

	// A whole name such as `f()` does not also mean `printf()`.
	const isWhole = /[()[\]]/.test(query) && frames.some(([name]) => name === query);
	const marked = mark(isWhole ? new RegExp(`^${escaped}$`) : new RegExp(escaped, flags));
	// Empty brackets are a name's: as a pattern, `f()` would find every f.
	if (marked.includes(1) || escaped === query || /\(\)|\[\]|\|\|/.test(query))
		return { marked, remark: "" };
	try {
		return { marked: mark(new RegExp(query, flags)), remark: "" };
	} catch (problem) {
		const cause = String(problem).split(": ").pop();
		return { marked, remark: `No name holds this text, and it is not a valid pattern: ${cause}` };
	}
}

/** Where the marked frames are in one tree. */
class Matches {
	/**
	 * @param {Tree} tree
	 * @param {Uint8Array} marked By frame.
	 */
	constructor(tree, marked) {
		const { paths, inverted } = tree, { stackStarts, stackFrames, data } = paths.recording;
		this.tree = tree;
		this.marked = marked;

		// Many paths share a stack, so each of those is searched once.
		const byStack = new Uint32Array(data.stacks);
		for (let stack = 0; stack < data.stacks; stack++) {
			const start = stackStarts[stack], end = stackStarts[stack + 1];
			let depth = end - start;
			while (depth && !marked[stackFrames[inverted ? end - depth : start + depth - 1]])
				depth--;
			byStack[stack] = depth;
		}
		/** By path: the depth of its deepest box that matches, or 0. */
		this.deepest = new Uint32Array(paths.count);
		for (const path of tree.root.paths) {
			const root = paths.roots[path], depth = byStack[paths.stacks[path]];
			const isNamed = root !== NO_FRAME && marked[root];
			this.deepest[path] = inverted ? (isNamed ? paths.lengthOf(path) : depth) :
				depth ? depth + Number(root !== NO_FRAME) : Number(isNamed);
		}
		this.boxes = this.listBoxes();
	}

	/**
	 * The weight on each side of those paths that hold a match, each counted once.
	 * @param {number[]} paths
	 */
	weigh(paths) {
		return this.tree.paths.weigh(paths.filter(path => this.deepest[path]));
	}

	/**
	 * How much of a box's width has a match at some depth or below.
	 * @param {Box} box
	 * @param {number} depth
	 */
	widthFrom(box, depth) {
		let width = 0;
		for (const path of box.paths)
			if (this.deepest[path] >= depth)
				width += this.tree.widths[path];
		return width;
	}

	/** The widest first, and one more than are listed if there are more. */
	listBoxes() {
		/** @type {{ box: Box, bound: number, isMatch: boolean }[]} The most promising last. */
		const queue = [{ box: this.tree.root, bound: Infinity, isMatch: false }];
		/** @type {(box: Box, bound: number, isMatch: boolean) => void} */
		const offer = (box, bound, isMatch) => {
			let low = 0;
			for (let high = queue.length; low < high;) {
				const middle = (low + high) >> 1;
				if (queue[middle].bound > bound)
					high = middle;
				else
					low = middle + 1;
			}
			if (bound > 0)
				queue.splice(low, 0, { box, bound, isMatch });
		};
		const boxes = [];
		for (let next; boxes.length <= LISTED_MATCHES && (next = queue.pop());) {
			if (next.isMatch) {
				boxes.push(next.box);
				continue;
			}
			for (const child of [...this.tree.children(next.box)].reverse()) {
				offer(child, this.widthFrom(child, child.depth + 1), false);
				if (this.marked[child.frame])
					offer(child, child.width, true);
			}
		}
		return boxes;
	}
}
