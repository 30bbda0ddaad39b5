// SPDX-License-Identifier: GPL-2.0-only
// Paints the flames.
"use strict";

const ROW_HEIGHT = matchMedia("(pointer: coarse)").matches ? 28 : 20;
const NARROWEST_LABEL = 26;
const NARROWEST_MARK = 2;
const MATCH_COLOUR = "#f37ef3";
const PLAIN_COLOUR = "#c4c4c4";
const INK = "#1c1c1a";

/**
 * Red for growth and blue for shrinkage, at full strength from a doubling or a halving.
 * @param {number[]} sides
 */
function changeColour([before, after]) {
	const strength = Math.sqrt(Math.min(1, 2 * Math.abs(after - before) / Math.max(before, after, 1)));
	return `hsl(${after > before ? 4 : 212} ${90 * strength}% ${88 - 18 * strength}%)`;
}

/**
 * Clears a canvas and gives it the screen's resolution.
 * @param {HTMLCanvasElement} canvas
 */
function beginPainting(canvas) {
	const [width, height] = [canvas.clientWidth, canvas.clientHeight].map(size => Math.round(size * devicePixelRatio));
	const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
	Object.assign(canvas, { width, height });
	context.scale(devicePixelRatio, devicePixelRatio);
	context.font = "12px system-ui, sans-serif";
	context.textBaseline = "middle";
	return context;
}

/**
 * @typedef {object} Stripe
 * @property {number} row
 * @property {number} x
 * @property {number} width
 */

/**
 * Where the matches are that are too narrow to draw, or that lie below such a box.
 * @param {Scene} scene
 * @param {Placed[][]} rows
 */
function findHiddenMatches({ tree, matches }, rows) {
	/** @type {Stripe[]} */
	const marks = [];
	if (!matches)
		return marks;
	rows.forEach((parts, row) => {
		for (const part of parts.filter(each => !isOpen(each))) {
			const members = tree.members(part);
			const scale = part.width / members.reduce((sum, box) => sum + box.width, 0);
			let { x } = part;
			for (const box of members) {
				const width = matches.widthFrom(box, box.depth) * scale, last = marks[marks.length - 1];
				if (width && (last?.row !== row || x >= last.x + 1))
					marks.push({ row, x, width: Math.max(width, NARROWEST_MARK) });
				x += box.width * scale;
			}
		}
	});
	return marks;
}

/**
 * A block looks like the frames in it: each few pixels have the colour of the one that lies there.
 * @param {CanvasRenderingContext2D} context
 * @param {Scene} scene
 * @param {Placed} block
 * @param {number} y
 */
function paintMembers(context, { tree, recording }, block, y) {
	const members = tree.members(block), end = block.x + block.width;
	const scale = block.width / members.reduce((sum, box) => sum + box.width, 0);
	let { x } = block, painted = x;
	for (const box of members) {
		x += box.width * scale;
		if (x <= painted)
			continue;
		context.fillStyle = recording.data.frames[box.frame][3];
		context.fillRect(painted, y, Math.min(2.5, end - painted), ROW_HEIGHT - 1);
		painted += 3;
	}
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Scene} scene
 * @param {Placed} part
 * @param {number} y
 * @param {string} textColour For where the box is faded into the page.
 */
function paintPart(context, scene, part, y, textColour) {
	const { box, block, x, width } = part, { matches, zoom } = scene, { frames, isDifference } = scene.recording.data;
	const isMatch = !block && matches?.marked[box.frame];
	const isFaded = matches?.boxes.length ? !isMatch : !block && box.depth < zoom.box.depth + (zoom.block ? 1 : 0);

	context.globalAlpha = isFaded ? 0.35 : 1;
	context.fillStyle = isDifference ? changeColour(scene.tree.weigh(part)) :
		isMatch ? MATCH_COLOUR : frames[box.frame]?.[3] ?? PLAIN_COLOUR;
	if (block && !isDifference)
		paintMembers(context, scene, part, y);
	else
		context.fillRect(x, y, width - Math.min(1, width / 4), ROW_HEIGHT - 1);
	context.globalAlpha = 1;
	if (isMatch && isDifference) {
		context.fillStyle = MATCH_COLOUR;
		context.fillRect(x, y + ROW_HEIGHT - 4, width, 3);
	}
	if (width >= NARROWEST_LABEL) {
		context.fillStyle = isFaded ? textColour : INK;
		context.fillText(fitLabel(context, scene.nameOf(part), width - 8), x + 4, y + ROW_HEIGHT / 2);
	}
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Scene} scene
 * @param {{ rows: Placed[][], marks: Stripe[], outlined: (Placed | undefined)[], scrolled: number }} picture
 */
function paintFlames(canvas, scene, { rows, marks, outlined, scrolled }) {
	const context = beginPainting(canvas), textColour = getComputedStyle(canvas).color;
	const end = Math.min(rows.length, (scrolled + canvas.clientHeight) / ROW_HEIGHT);
	context.translate(0, -scrolled);
	for (let row = Math.max(0, Math.floor(scrolled / ROW_HEIGHT)); row < end; row++)
		for (const part of rows[row])
			paintPart(context, scene, part, row * ROW_HEIGHT, textColour);
	context.fillStyle = MATCH_COLOUR;
	for (const { row, x, width } of marks)
		context.fillRect(Math.min(x, canvas.clientWidth - width), row * ROW_HEIGHT, width, ROW_HEIGHT - 1);
	context.strokeStyle = textColour;
	context.lineWidth = 2;
	for (const part of outlined)
		if (part)
			context.strokeRect(part.x + 1, rowOf(part) * ROW_HEIGHT + 1, Math.max(part.width - 3, 1), ROW_HEIGHT - 3);
}

/** @param {Part} part */
function rowOf({ box, block }) {
	return box.depth + (block ? 1 : 0);
}
