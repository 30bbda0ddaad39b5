// SPDX-License-Identifier: GPL-2.0-only
// The controls. Each changes the view, from which everything is then drawn again.
"use strict";

class Page {
	/** @param {Recording} recording */
	constructor(recording) {
		const go = this.go.bind(this);
		this.recording = recording;
		this.flames = new Flames(go);
		this.strip = new Strip(recording.data.duration, go);
		this.table = new Table(go);
		this.kind = element("kind", HTMLSelectElement);
		this.picker = element("thread", HTMLSelectElement);
		this.width = element("width", HTMLSelectElement);
		this.inverted = element("inverted", HTMLInputElement);
		this.merged = element("merged", HTMLInputElement);
		this.search = element("search", HTMLInputElement);
		this.scene = new Scene(recording, readView(), null);

		this.fillHeader();
		this.listen();
		this.show(null);
	}

	/**
	 * An opened block is a run of children by rank, which means nothing in another tree.
	 * @param {Partial<View>} change
	 * @param {boolean} [replace]
	 */
	go(change, replace = false) {
		const keepsTree = Object.keys(change).every(key => ["search", "function", "sort"].includes(key));
		writeView({ ...this.scene.view, ...keepsTree ? {} : { block: "" }, ...change }, replace);
		this.followUrl();
	}

	followUrl() {
		const last = this.scene;
		this.scene = new Scene(this.recording, readView(), last);
		this.show(last);
	}

	fillHeader() {
		const { title, frames, headings, threads, isDifference } = this.recording.data;
		document.title = `${title} - ringprof`;
		setText("title", title);
		this.kind.append(...headings.map(({ kind }, i) => new Option(kind, i ? kind : "")));
		this.kind.hidden = isDifference || headings.length < 2;
		this.width.hidden = !isDifference;
		this.picker.hidden = isDifference || threads.every(thread => thread[4] === NO_FRAME);

		const colours = new Map(isDifference ?
			[["less", changeColour([2, 1])], ["same", changeColour([1, 1])], ["more", changeColour([1, 2])]] :
			frames.map(([, category, , colour]) => [category, colour]));
		for (const [label, colour] of colours) {
			const item = document.createElement("li");
			item.append(makeSwatch(colour), label);
			if (label)
				element("legend", HTMLElement).append(item);
		}
	}

	/** @param {Scene?} last */
	show(last) {
		const { scene } = this, { view } = scene;
		setText("subtitle", scene.events.heading.subtitle);
		if (!last || last.view.kind !== view.kind || last.view.pick !== view.pick)
			fillPicker(this.picker, scene);
		this.kind.selectedIndex = this.recording.events.indexOf(scene.events);
		this.width.value = view.width;
		this.inverted.checked = !!view.inverted;
		this.merged.checked = !!view.merged;
		if (this.search.value.trim() !== view.search)
			this.search.value = view.search;
		this.search.setAttribute("aria-invalid", String(!!scene.found?.remark));
		setText("matched", scene.describeMatches());
		for (const id of ["previous", "next"])
			element(id, HTMLButtonElement).disabled = !scene.matches?.boxes.length;
		this.table.show(scene);
		this.strip.show(scene);
		this.flames.show(scene);
	}

	/** @param {1 | -1} step */
	visitMatch(step) {
		const { scene } = this, boxes = scene.matches?.boxes.slice(0, LISTED_MATCHES) ?? [];
		const from = scene.matchNumber() < 0 && step < 0 ? 0 : scene.matchNumber();
		if (boxes.length)
			this.go(scene.zoomTo({ box: boxes[(from + step + boxes.length) % boxes.length], block: null }));
	}

	listen() {
		const { search } = this;
		// A zoom's stacks are seldom those of another kind of event.
		this.kind.onchange = () => this.go({ kind: this.kind.value, zoom: "", leaf: "" });
		this.picker.onchange = () => this.go({ pick: this.picker.value });
		this.width.onchange = () => this.go({ width: this.width.value });
		this.inverted.onchange = () => this.go({ inverted: this.inverted.checked ? "1" : "" });
		this.merged.onchange = () => this.go({ merged: this.merged.checked ? "1" : "" });
		element("reset", HTMLElement).onclick = () => this.go(DEFAULT_VIEW);
		element("previous", HTMLElement).onclick = () => this.visitMatch(-1);
		element("next", HTMLElement).onclick = () => this.visitMatch(1);

		// What is typed in one go is one step for Back.
		let typed = "";
		search.oninput = () => {
			this.go({ search: search.value.trim(), function: "" }, typed === location.href);
			typed = location.href;
		};
		search.onblur = () => typed = "";
		search.onkeydown = event => {
			if (event.key === "Enter")
				this.visitMatch(event.shiftKey ? -1 : 1);
			if (event.key === "Escape") {
				// The browser would empty the box.
				event.preventDefault();
				this.flames.canvas.focus();
			}
		};
		document.onkeydown = event => this.takeKey(event);
		onpopstate = () => this.followUrl();

		const { scroller } = this.flames;
		let size = [scroller.clientWidth, scroller.clientHeight].join();
		const redraw = () => {
			this.strip.show(this.scene);
			this.flames.show(this.scene);
		};
		new ResizeObserver(() => size !== (size = [scroller.clientWidth, scroller.clientHeight].join()) && redraw())
			.observe(scroller);
		matchMedia("(prefers-color-scheme: dark)").onchange = redraw;
	}

	/** @param {KeyboardEvent} event */
	takeKey(event) {
		const { target, key } = event;
		const takesText = target instanceof HTMLSelectElement ||
			(target instanceof HTMLInputElement && target.type !== "checkbox");
		/** @type {Record<string, (() => void) | undefined>} */
		const shortcuts = {
			"/": () => {
				this.search.focus();
				this.search.select();
			},
			n: () => this.visitMatch(1),
			N: () => this.visitMatch(-1),
			i: () => this.inverted.click(),
			m: () => this.merged.click(),
			c: () => this.flames.copyName(),
			Escape: () => this.go(DEFAULT_VIEW),
		};
		const action = event.ctrlKey || event.metaKey ? key === "f" && shortcuts["/"] :
			!takesText && !event.altKey && shortcuts[key];
		if (action) {
			event.preventDefault();
			action();
		}
	}
}

async function openPage() {
	/** @type {Data} */
	const data = JSON.parse(element("data", HTMLScriptElement).text);
	new Page(new Recording(data, await unpackNumbers(data.packed)));
	// For whoever drives the page from a script.
	requestAnimationFrame(() => document.body.dataset.openedMs = performance.now().toFixed());
}

openPage().catch(problem => setText("title", `Cannot draw this flame graph: ${problem}`));
