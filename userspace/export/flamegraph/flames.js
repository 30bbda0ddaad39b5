// SPDX-License-Identifier: GPL-2.0-only
// The graph under the pointer and the keyboard, its tooltip, and the line that describes a frame.
"use strict";

class Flames {
	/** @param {(change: Partial<View>) => void} go */
	constructor(go) {
		this.go = go;
		this.canvas = element("flames", HTMLCanvasElement);
		this.scroller = element("scroller", HTMLElement);
		this.tooltip = element("tooltip", HTMLElement);
		/** @type {Scene} */
		this.scene;
		/** @type {Placed[][]} */
		this.rows = [];
		/** @type {Stripe[]} */
		this.marks = [];
		/** @type {Placed | undefined} */
		this.hovered = undefined;
		/** @type {Placed} The one that the arrow keys move from, and that the footer describes. */
		this.cursor;

		const { canvas } = this;
		canvas.onpointermove = event => event.pointerType === "touch" || this.hover(event);
		canvas.onpointerleave = () => this.hover(null);
		canvas.onclick = event => this.open(this.partAt(event, 0) ?? this.partAt(event, ROW_HEIGHT / 4));
		canvas.onkeydown = event => this.takeKey(event);
		canvas.onfocus = canvas.onblur = () => this.paint();
		this.scroller.onscroll = () => {
			this.tooltip.hidden = true;
			this.paint();
		};
		element("copy", HTMLElement).onclick = () => this.copyName();
	}

	/** @param {Scene} scene */
	show(scene) {
		const { zoom } = this.scene = scene;
		this.hovered = undefined;
		this.tooltip.hidden = true;
		this.rows = scene.tree.layOut(zoom, this.canvas.clientWidth);
		this.marks = findHiddenMatches(scene, this.rows);
		element("spacer", HTMLElement).style.height =
			`${Math.max(0, this.rows.length * ROW_HEIGHT - this.scroller.clientHeight)}px`;
		this.moveCursor({ ...zoom, x: 0, width: this.canvas.clientWidth });
	}

	paint() {
		const { canvas, rows, marks } = this;
		const outlined = [this.hovered, canvas.matches(":focus-visible") ? this.cursor : undefined];
		paintFlames(canvas, this.scene, { rows, marks, outlined, scrolled: this.scroller.scrollTop });
	}

	/**
	 * @param {string} prefix Of the elements' ids.
	 * @param {Part} part
	 */
	describeIn(prefix, part) {
		const { name, where, amounts } = this.scene.describe(part);
		setText(`${prefix}-name`, name);
		setText(`${prefix}-where`, where);
		setText(`${prefix}-amount`, amounts[0]);
		setText(`${prefix}-self`, amounts[1] ?? "");
	}

	/** @param {Placed} part */
	moveCursor(part) {
		const { scroller } = this, top = rowOf(part) * ROW_HEIGHT;
		this.cursor = part;
		this.describeIn("zoom", part);
		setText("copy", "Copy");
		if (top < scroller.scrollTop || top + ROW_HEIGHT > scroller.scrollTop + scroller.clientHeight)
			scroller.scrollTop = top - scroller.clientHeight / 3;
		this.paint();
	}

	/** Unlike the newer interface, this also works on a page that is served without TLS. */
	copyName() {
		getSelection()?.selectAllChildren(element("zoom-name", HTMLElement));
		setText("copy", document.execCommand("copy") ? "Copied" : "Press Ctrl-C");
	}

	/** @param {Part | undefined} part */
	open(part) {
		if (part)
			this.go(this.scene.zoomTo(part));
	}

	/**
	 * @param {MouseEvent} event
	 * @param {number} slack Pixels by which it may miss.
	 */
	partAt({ offsetX, offsetY }, slack) {
		const row = this.rows[Math.floor((offsetY + this.scroller.scrollTop) / ROW_HEIGHT)];
		return row?.find(({ x, width }) => offsetX >= x - slack && offsetX < x + width + slack);
	}

	/** @param {MouseEvent?} event */
	hover(event) {
		const { tooltip } = this, part = event ? this.partAt(event, 0) : undefined;
		this.canvas.style.cursor = part ? "pointer" : "";
		tooltip.hidden = !part;
		if (part !== this.hovered) {
			this.hovered = part;
			if (part)
				this.describeIn("tooltip", part);
			this.paint();
		}
		if (!event || !part)
			return;
		const below = event.clientY + 18, above = event.clientY - 12 - tooltip.offsetHeight;
		tooltip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tooltip.offsetWidth - 8))}px`;
		tooltip.style.top = `${below + tooltip.offsetHeight < innerHeight ? below : Math.max(0, above)}px`;
	}

	/** @param {KeyboardEvent} event */
	takeKey(event) {
		const { cursor, rows } = this, row = rowOf(cursor), { zoom } = this.scene;
		/** @param {Part} part */
		const parentOf = ({ box, block }) => block ? box : box.parent;
		const place = rows[row].indexOf(cursor);
		// An opened block has no box of its own: its members are in its row.
		const isOpened = cursor.block && place < 0;
		const outer = parentOf(zoom);
		/** @type {Record<string, Placed | undefined>} */
		const moves = {
			ArrowLeft: place > 0 ? rows[row][place - 1] : undefined,
			ArrowRight: place >= 0 || isOpened ? rows[row][place + 1] : undefined,
			ArrowUp: rows[row - 1]?.find(part => !part.block && part.box === parentOf(cursor)),
			ArrowDown: isOpened ? rows[row][0] : rows[row + 1]?.find(part => !cursor.block && parentOf(part) === cursor.box),
		};
		if (event.altKey || event.ctrlKey || event.metaKey)
			return;
		if (event.key in moves)
			this.moveCursor(moves[event.key] ?? cursor);
		else if (event.key === "Enter" || event.key === " ")
			this.open(cursor);
		else if (event.key === "Backspace")
			this.open(outer ? { box: outer, block: null } : undefined);
		else
			return;
		event.preventDefault();
	}
}
