// SPDX-License-Identifier: GPL-2.0-only
// The page's data, as html.c writes it, and the part of it that a process and a time select.
"use strict";

/** @typedef {[name: string, category: string, module: string, colour: string]} Frame */
/** @typedef {[name: string, tid: number, process: string, pid: number, frame: number]} Thread */
/** @typedef {{ from: number, to: number }} TimeRange In microseconds; `to` is outside it. */

/**
 * @typedef {object} Heading Of one kind of event, or of one side of a difference.
 * @property {string} kind
 * @property {string} subtitle
 * @property {string} unit "samples", "microseconds", "events", "bytes" or "units".
 * @property {number} perUnit The weight of one unit.
 * @property {number} scale What its weights are multiplied by.
 * @property {number} events
 * @property {number} places
 */

/**
 * @typedef {object} Data
 * @property {string} title
 * @property {boolean} isDifference If so, the two headings are the old side and the new.
 * @property {number} duration In microseconds; 0 if the events have no times.
 * @property {number} step No event takes up fewer microseconds, as it may be a sum.
 * @property {Heading[]} headings
 * @property {Frame[]} frames
 * @property {string[]} files
 * @property {Thread[]} threads
 * @property {number} stacks
 * @property {number} stackFrames The sum of all stacks' depths.
 * @property {string} packed Base64 of gzipped varints: the stacks, then each heading's events and places.
 */

const NO_FRAME = -1;

/** @param {string} packed */
async function unpackNumbers(packed) {
	const text = atob(packed);
	const deflated = new Uint8Array(text.length);
	for (let i = 0; i < text.length; i++)
		deflated[i] = text.charCodeAt(i);
	const stream = new Blob([deflated]).stream().pipeThrough(new DecompressionStream("gzip"));
	const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
	let at = 0;

	// Weights pass 32 bits, which shifts would cut.
	return () => {
		let value = 0, scale = 1;
		for (; bytes[at] & 0x80; scale *= 128)
			value += (bytes[at++] & 0x7f) * scale;
		return value + bytes[at++] * scale;
	};
}

/** The events under one heading. */
class Events {
	/**
	 * @param {Data} data
	 * @param {Heading} heading
	 * @param {() => number} next
	 */
	constructor(data, heading, next) {
		this.data = data;
		this.heading = heading;
		this.hasDurations = heading.unit === "microseconds";
		this.times = new Float64Array(heading.events);
		this.threads = new Uint32Array(heading.events);
		this.stacks = new Uint32Array(heading.events);
		this.weights = new Float64Array(heading.events);
		for (let i = 0, time = 0; i < heading.events; i++) {
			this.times[i] = time += next();
			this.threads[i] = next();
			this.stacks[i] = next();
			this.weights[i] = next() * heading.scale;
		}
		/** @type {Map<number, string>} By frame: the busiest line of its function. */
		this.places = new Map();
		for (let i = 0; i < heading.places; i++)
			this.places.set(next(), `${data.files[next()]}:${next()}`.replace(/:0$/, ""));
	}

	/**
	 * Microseconds that an event takes up.
	 * @param {number} event
	 */
	lengthOf(event) {
		return Math.max(this.data.step, this.hasDurations ? this.weights[event] / 1000 : 0);
	}

	/**
	 * Of a duration, only the part inside the range counts.
	 * @param {number} event
	 * @param {TimeRange} range
	 */
	weightWithin(event, { from, to }) {
		const time = this.times[event], length = this.lengthOf(event);
		if (!length)
			return time >= from && time < to ? this.weights[event] : 0;
		return this.weights[event] * (Math.min(length, to - time) - Math.max(0, from - time)) / length;
	}

	weighThreads() {
		const sums = new Float64Array(this.data.threads.length);
		for (let i = 0; i < this.times.length; i++)
			sums[this.threads[i]] += this.weights[i];
		return sums;
	}

	/**
	 * The weight in each of `count` equal stretches of time.
	 * @param {boolean[]} shown By thread.
	 * @param {number} count
	 */
	weighTimes(shown, count) {
		const sums = new Float64Array(count);
		const step = this.data.duration / count;
		for (let i = 0; i < this.times.length; i++) {
			if (!shown[this.threads[i]])
				continue;
			const start = this.times[i], length = this.lengthOf(i), end = start + length;
			let at = Math.min(count - 1, Math.floor(start / step));
			if (!length) {
				sums[at] += this.weights[i];
				continue;
			}
			for (; at < count && at * step < end; at++)
				sums[at] += this.weights[i] / length *
					(Math.min(end, (at + 1) * step) - Math.max(start, at * step));
		}
		return sums;
	}
}

class Recording {
	/**
	 * @param {Data} data
	 * @param {() => number} next
	 */
	constructor(data, next) {
		this.data = data;
		this.stackStarts = new Uint32Array(data.stacks + 1);
		/** Outermost first. */
		this.stackFrames = new Uint32Array(data.stackFrames);
		for (let stack = 0, at = 0; stack < data.stacks; stack++) {
			for (let left = next(); left > 0; left--)
				this.stackFrames[at++] = next();
			this.stackStarts[stack + 1] = at;
		}
		this.events = data.headings.map(heading => new Events(data, heading, next));
	}

	/**
	 * Stands for a frame in a link. Unlike its number, it is the same in the next recording.
	 * @param {number} frame
	 */
	keyOf(frame) {
		const text = this.data.frames[frame].slice(0, 3).join("\n");
		let hash = 0;
		for (let i = 0; i < text.length; i++)
			hash = Math.imul(hash ^ hash >>> 15 ^ text.charCodeAt(i), 0x9e3779b1);
		return (hash >>> 0).toString(36);
	}
}

/** The selected events, added up. A path is a thread's name, unless those are merged, and a stack. */
class Paths {
	/**
	 * @param {Recording} recording
	 * @param {Events[]} sides One, or the two of a difference.
	 * @param {boolean[]} shown By thread.
	 * @param {TimeRange?} range
	 * @param {boolean} merged
	 */
	constructor(recording, sides, shown, range, merged) {
		const { threads, stacks } = recording.data;
		const most = sides.reduce((sum, side) => sum + side.times.length, 0);
		this.recording = recording;
		this.count = 0;
		this.roots = new Int32Array(most);
		this.stacks = new Uint32Array(most);
		/** By side, and then by path. */
		this.weights = sides.map(() => new Float64Array(most));

		/** @type {Map<number, number[][]>} By root and then by side: the numbers of events. */
		const groups = new Map();
		const groupOf = threads.map((thread, i) => {
			const root = merged ? NO_FRAME : thread[4];
			if (!groups.has(root))
				groups.set(root, sides.map(() => []));
			return shown[i] ? groups.get(root) : undefined;
		});
		sides.forEach((events, side) => events.threads.forEach((thread, i) => groupOf[thread]?.[side].push(i)));

		const latest = new Int32Array(stacks).fill(-1);
		for (const [root, group] of groups) {
			const first = this.count;
			sides.forEach((events, side) => {
				for (const event of group[side]) {
					const stack = events.stacks[event];
					const weight = range ? events.weightWithin(event, range) : events.weights[event];
					if (weight <= 0)
						continue;
					if (latest[stack] < first) {
						this.roots[this.count] = root;
						this.stacks[this.count] = stack;
						latest[stack] = this.count++;
					}
					this.weights[side][latest[stack]] += weight;
				}
			});
		}
	}

	/** @param {number} path */
	lengthOf(path) {
		const { stackStarts } = this.recording, stack = this.stacks[path];
		return stackStarts[stack + 1] - stackStarts[stack] + (this.roots[path] === NO_FRAME ? 0 : 1);
	}

	/**
	 * NO_FRAME beyond its end.
	 * @param {number} path
	 * @param {number} depth From the outermost, or if `inverted` from the innermost.
	 * @param {boolean} inverted
	 */
	frameAt(path, depth, inverted) {
		const { stackStarts, stackFrames } = this.recording, stack = this.stacks[path], root = this.roots[path];
		const start = stackStarts[stack], end = stackStarts[stack + 1];
		const at = inverted ? end - 1 - depth : start + depth - (root === NO_FRAME ? 0 : 1);
		return at >= start && at < end ? stackFrames[at] : at === start - 1 ? root : NO_FRAME;
	}

	/**
	 * The weight of some paths on each side.
	 * @param {number[]} paths
	 */
	weigh(paths) {
		return this.weights.map(weights => paths.reduce((sum, path) => sum + weights[path], 0));
	}
}
