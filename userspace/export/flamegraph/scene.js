// SPDX-License-Identifier: GPL-2.0-only
// All that follows from a view: the selected paths, their tree, the zoom and the matches.
"use strict";

/**
 * @typedef {object} Description
 * @property {string} name
 * @property {string} where
 * @property {string[]} amounts
 */

class Scene {
	/**
	 * @param {Recording} recording
	 * @param {View} view
	 * @param {Scene?} last What is the same in its view is not worked out again.
	 */
	constructor(recording, view, last) {
		const { data, events } = this.recording = recording;
		/** @type {(scene: Scene?, ...keys: (keyof View)[]) => Scene?} */
		const ifSame = (scene, ...keys) => scene && keys.every(key => scene.view[key] === view[key]) ? scene : null;
		const samePaths = ifSame(last, "kind", "pick", "from", "to", "merged");
		const sameTree = ifSame(samePaths, "inverted", "width", view.inverted ? "zoom" : "leaf");
		const sameSearch = ifSame(last, "search", "function");

		/** @type {View} */
		this.view = view;
		this.events = events.find(each => !data.isDifference && each.heading.kind === view.kind) ??
			events[data.isDifference ? 1 : 0];
		this.shown = data.threads.map(thread => !view.pick || pickerKeys(thread).includes(view.pick));
		this.range = data.duration ? rangeOf(view) : null;
		/** @type {Paths} */
		this.paths = samePaths?.paths ??
			new Paths(recording, data.isDifference ? events : [this.events], this.shown, this.range, !!view.merged);
		/** @type {number} What shares are of. */
		this.whole = samePaths?.whole ?? this.paths.weights[0].reduce((sum, weight) => sum + weight, 0);
		/** @type {Box} The zoom of the graph the other way up. Only its stacks are in this one. */
		this.within = sameTree?.within ?? this.findWithin();
		/** @type {Tree} */
		this.tree = sameTree?.tree ?? new Tree(this.paths, this.within.paths, this.widths(), !!view.inverted);
		this.zoom = this.findZoom();
		/** @type {Functions} Of the whole tree, to which most zooms return. */
		this.allFunctions = sameTree?.allFunctions ?? new Functions(this.paths, this.within.paths);
		const inZoom = this.tree.pathsOf(this.zoom);
		this.functions = inZoom.length === this.within.paths.length ? this.allFunctions : new Functions(this.paths, inZoom);

		/** @type {number} The function picked in the table, or NO_FRAME. */
		this.picked = sameSearch?.picked ??
			(view.function ? data.frames.findIndex((_, frame) => recording.keyOf(frame) === view.function) : NO_FRAME);
		/** @type {ReturnType<typeof markFrames>?} */
		this.found = sameSearch ? sameSearch.found : view.search ? markFrames(data.frames, view.search) : null;
		/** @type {Matches?} */
		this.matches = sameSearch && sameTree ? sameTree.matches : this.findMatches();
	}

	/** In a difference both sides count by default, so that code which is gone still shows. */
	widths() {
		const [first, second] = this.paths.weights, { width } = this.view;
		return !second || width === "old" ? first : width === "new" ? second : first.map((old, i) => old + second[i]);
	}

	findWithin() {
		const { inverted, zoom, leaf } = this.view, all = [];
		for (let path = 0; path < this.paths.count; path++)
			all.push(path);
		return new Tree(this.paths, all, this.widths(), !inverted).follow(inverted ? zoom : leaf);
	}

	/** @returns {Part} */
	findZoom() {
		const { inverted, zoom, leaf, block } = this.view;
		const box = this.tree.follow(inverted ? leaf : zoom), [from, to] = block.split("-").map(Number);
		return { box, block: from < to && to <= this.tree.children(box).length ? [from | 0, to | 0] : null };
	}

	findMatches() {
		if (this.picked === NO_FRAME)
			return this.found && new Matches(this.tree, this.found.marked);
		const marked = new Uint8Array(this.recording.data.frames.length);
		marked[this.picked] = 1;
		return new Matches(this.tree, marked);
	}

	/**
	 * The change of view that zooms to it.
	 * @param {Part} part
	 * @returns {Partial<View>}
	 */
	zoomTo({ box, block }) {
		return { [this.view.inverted ? "leaf" : "zoom"]: this.tree.wayTo(box), block: block?.join("-") ?? "" };
	}

	/** @param {Part} part */
	nameOf({ box, block }) {
		const { frames } = this.recording.data, other = frames[this.within.frame];
		if (block)
			return `${NUMBERS.format(block[1] - block[0])} narrow frames`;
		if (box.parent)
			return frames[box.frame][0];
		return other ? `all ${this.view.inverted ? "within" : "that lead to"} ${other[0]}` : "all";
	}

	/** @param {number[]} sides */
	format(sides) {
		return formatWeights(this.events.heading, sides, this.whole);
	}

	/**
	 * @param {Part} part
	 * @returns {Description}
	 */
	describe(part) {
		const { tree } = this, { box, block } = part;
		const [, category, module] = this.recording.data.frames[box.frame] ?? [];
		const sides = tree.weigh(part), amounts = [this.format(sides)];
		if (!block && !tree.inverted && box.parent)
			amounts.push(`self: ${this.format(this.paths.weigh(box.paths.filter(path => this.paths.lengthOf(path) === box.depth)))}`);
		const where = block ? [`under ${this.nameOf({ box, block: null })}`] :
			[category, module, this.events.places.get(box.frame) ?? this.recording.events[0].places.get(box.frame)];
		return { name: this.nameOf(part), where: where.filter(Boolean).join(" · "), amounts };
	}

	/** Where the zoom is among the matches, or -1. */
	matchNumber() {
		return this.zoom.block || !this.matches ? -1 : this.matches.boxes.indexOf(this.zoom.box);
	}

	describeMatches() {
		const { matches, tree, zoom } = this;
		if (!matches)
			return "";
		if (!matches.boxes.length)
			return this.found?.remark || "No matches";
		const count = matches.boxes.length > LISTED_MATCHES ? `over ${LISTED_MATCHES}` : matches.boxes.length;
		const number = this.matchNumber(), inZoom = zoom.box.parent || zoom.block ? tree.pathsOf(zoom) : null;
		let text = `${number < 0 ? "" : `${number + 1} of `}${count} ${count === 1 ? "match" : "matches"}: ` +
			this.format(matches.weigh(tree.root.paths));
		if (inZoom && number < 0)
			text += this.recording.data.isDifference ? `; in the zoom ${this.format(matches.weigh(inZoom))}` :
				`; ${formatShare(matches.weigh(inZoom)[0], tree.weigh(zoom)[0])} of the zoom`;
		return text;
	}
}
