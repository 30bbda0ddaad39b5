// SPDX-License-Identifier: GPL-2.0-only
// The tree of boxes, and where each lies on the screen.
"use strict";

const NARROWEST_BOX = 1.5;
const NARROWEST_BLOCK = 60;
const BLOCK_MEMBERS = 100;

/**
 * @typedef {object} Box A frame, reached by one sequence of frames.
 * @property {number} frame NO_FRAME for the root.
 * @property {number} depth
 * @property {Box?} parent
 * @property {number[]} paths Those that pass through it.
 * @property {number} width The weight that its width stands for.
 * @property {number[]?} sides Its weight on each side. This and `children` are null until needed.
 * @property {Box[]?} children
 */

/**
 * @typedef {object} Part A box, or a block of those of its children that are too narrow to draw.
 * @property {Box} box
 * @property {[from: number, to: number]?} block
 */

/** @typedef {Part & { x: number, width: number }} Placed */

/** Most boxes of a large profile are too narrow ever to be seen, so the tree grows on demand. */
class Tree {
	/**
	 * @param {Paths} paths
	 * @param {number[]} chosen Which of them.
	 * @param {Float64Array} widths By path.
	 * @param {boolean} inverted
	 */
	constructor(paths, chosen, widths, inverted) {
		this.paths = paths;
		this.widths = widths;
		this.inverted = inverted;
		/** @type {Box} */
		this.root = { frame: NO_FRAME, depth: 0, parent: null, paths: chosen, sides: null, children: null,
			width: chosen.reduce((sum, path) => sum + widths[path], 0) };
		/** @type {(Box | undefined)[]} By frame: the box that was made last. */
		this.latest = new Array(paths.recording.data.frames.length);
	}

	/**
	 * The widest first.
	 * @param {Box} parent
	 */
	children(parent) {
		if (parent.children)
			return parent.children;
		const boxes = [];
		for (const path of parent.paths) {
			const frame = this.paths.frameAt(path, parent.depth, this.inverted);
			if (frame === NO_FRAME)
				continue;
			let box = this.latest[frame];
			if (box?.parent !== parent) {
				box = { frame, depth: parent.depth + 1, parent, paths: [], sides: null, children: null, width: 0 };
				boxes.push(this.latest[frame] = box);
			}
			box.paths.push(path);
			box.width += this.widths[path];
		}
		parent.children = boxes.filter(box => box.width > 0).sort((a, b) => b.width - a.width || a.frame - b.frame);
		return parent.children;
	}

	/** @param {Part} part */
	members({ box, block }) {
		return block ? this.children(box).slice(...block) : [box];
	}

	/** @param {Part} part */
	pathsOf(part) {
		return part.block ? this.members(part).flatMap(box => box.paths) : part.box.paths;
	}

	/**
	 * Its weight on each side.
	 * @param {Part} part
	 */
	weigh(part) {
		const sums = this.paths.weights.map(() => 0);
		for (const box of this.members(part))
			(box.sides ??= this.paths.weigh(box.paths)).forEach((weight, side) => sums[side] += weight);
		return sums;
	}

	/**
	 * The way to a box, as follow() takes it.
	 * @param {Box} box
	 */
	wayTo(box) {
		const keys = [];
		for (; box.parent; box = box.parent)
			keys.push(this.paths.recording.keyOf(box.frame));
		return keys.reverse().join(".");
	}

	/**
	 * The box at the end of as much of a way as exists here. The way may have been found with
	 * threads merged and be followed with them apart, or the reverse: its first step is then passed
	 * over, or looked for in the widest thread that has it.
	 * @param {string} way
	 */
	follow(way) {
		const { recording } = this.paths, keys = way ? way.split(".") : [];
		/** @type {(box: Box, key: string) => Box | undefined} */
		const step = (box, key) => this.children(box).find(child => recording.keyOf(child.frame) === key);
		let found = this.root;
		if (keys.length && !this.inverted && !step(found, keys[0])) {
			const isThread = (/** @type {number} */ frame) => recording.data.frames[frame]?.[1] === "thread";
			if (!this.children(found).some(box => isThread(box.frame)))
				keys.splice(0, Number(recording.data.threads.some(thread => isThread(thread[4]) && recording.keyOf(thread[4]) === keys[0])));
			else
				found = this.children(found).find(box => step(box, keys[0])) ?? found;
		}
		for (const key of keys) {
			const child = step(found, key);
			if (!child)
				break;
			found = child;
		}
		return found;
	}

	/**
	 * Adds a box's children to a row. A block of narrow ones has few enough members to show them
	 * all when it is opened, unless it would itself be too narrow then.
	 * @param {Placed} parent
	 * @param {number} scale
	 * @param {Placed[]} row
	 */
	placeChildren({ box, block, x }, scale, row) {
		const children = this.children(box), [first, end] = block ?? [0, children.length];
		for (let from = first, to; from < end; from = to) {
			let width = children[from].width * scale;
			to = from + 1;
			if (width < NARROWEST_BOX)
				for (; to < end && (to - from < BLOCK_MEMBERS || width < NARROWEST_BLOCK); to++)
					width += children[to].width * scale;
			row.push(to - from > 1 ? { box, block: [from, to], x, width } : { box: children[from], block: null, x, width });
			x += width;
		}
	}

	/**
	 * What is drawn, by row. The zoom and its ancestors span the whole width.
	 * @param {Part} zoom
	 * @param {number} width
	 */
	layOut(zoom, width) {
		/** @type {Placed[][]} */
		const rows = [];
		for (let box = /** @type {Box?} */ (zoom.box); box; box = box.parent)
			rows.push([{ box, block: null, x: 0, width }]);
		rows.reverse();

		const scale = width / this.members(zoom).reduce((sum, box) => sum + box.width, 0);
		for (let parents = [{ ...zoom, x: 0, width }]; ;) {
			/** @type {Placed[]} */
			const row = [];
			for (const parent of parents)
				this.placeChildren(parent, scale, row);
			if (!row.length)
				return rows;
			rows.push(row);
			parents = row.filter(isOpen);
		}
	}
}

/**
 * Whether its children are drawn too.
 * @param {Placed} placed
 */
function isOpen(placed) {
	return !placed.block && placed.width >= NARROWEST_BOX;
}
