// SPDX-License-Identifier: GPL-2.0-only
// The figures of the table beside the graph: each function's time, its callers and its callees.
"use strict";

/** Adds up by frame. A recursive function counts once for each stack. */
class Tally {
	/** @param {number} frames */
	constructor(frames) {
		this.sums = new Float64Array(frames);
		/** By frame: the last stack that counted, plus one. */
		this.seenIn = new Uint32Array(frames);
	}

	/**
	 * @param {number} frame
	 * @param {number} stack
	 * @param {number} weight
	 */
	add(frame, stack, weight) {
		if (this.seenIn[frame] <= stack) {
			this.seenIn[frame] = stack + 1;
			this.sums[frame] += weight;
		}
	}

	/**
	 * The frames with the largest sums, largest first. Sorting them all would take longer than a zoom.
	 * @param {number} count
	 * @param {(frame: number) => unknown} [isWanted]
	 */
	largest(count, isWanted = frame => this.seenIn[frame]) {
		const { sums } = this;
		/** @type {number[]} */
		const frames = [];
		for (let frame = 0, least = -1; frame < sums.length; frame++) {
			const size = Math.abs(sums[frame]);
			if (size <= least || !isWanted(frame))
				continue;
			const place = frames.findIndex(other => Math.abs(sums[other]) < size);
			frames.splice(place < 0 ? frames.length : place, 0, frame);
			if (frames.length > count)
				least = Math.abs(sums[frames.splice(count)[0]]);
		}
		return frames;
	}
}

/** In a difference, every weight here is the new one less the old. */
class Functions {
	/**
	 * @param {Paths} paths
	 * @param {number[]} chosen Which of them.
	 */
	constructor(paths, chosen) {
		const { data, stackStarts, stackFrames } = this.recording = paths.recording;
		const [first, second] = paths.weights;
		this.weights = new Float64Array(data.stacks);
		this.isChosen = new Uint8Array(data.stacks);
		for (const path of chosen) {
			this.weights[paths.stacks[path]] += second ? second[path] - first[path] : first[path];
			this.isChosen[paths.stacks[path]] = 1;
		}

		this.self = new Tally(data.frames.length);
		this.total = new Tally(data.frames.length);
		for (let stack = 0; stack < data.stacks; stack++) {
			if (!this.isChosen[stack])
				continue;
			const end = stackStarts[stack + 1], weight = this.weights[stack];
			this.self.add(stackFrames[end - 1], stack, weight);
			for (let at = stackStarts[stack]; at < end; at++)
				this.total.add(stackFrames[at], stack, weight);
		}
	}

	/** @param {number} frame */
	neighbours(frame) {
		const { data, stackStarts, stackFrames } = this.recording;
		const callers = new Tally(data.frames.length), callees = new Tally(data.frames.length);
		for (let at = -1, stack = 0; (at = stackFrames.indexOf(frame, at + 1)) >= 0;) {
			while (stackStarts[stack + 1] <= at)
				stack++;
			if (!this.isChosen[stack])
				continue;
			if (at > stackStarts[stack])
				callers.add(stackFrames[at - 1], stack, this.weights[stack]);
			if (at + 1 < stackStarts[stack + 1])
				callees.add(stackFrames[at + 1], stack, this.weights[stack]);
		}
		return { callers, callees };
	}
}
