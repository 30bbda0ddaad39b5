// SPDX-License-Identifier: GPL-2.0-only
// The strip that shows when the events happened, and selects a stretch of time.
"use strict";

class Strip {
	/**
	 * @param {number} duration
	 * @param {(change: Partial<View>) => void} go
	 */
	constructor(duration, go) {
		this.duration = duration;
		this.canvas = element("strip", HTMLCanvasElement);
		this.from = element("from", HTMLInputElement);
		this.to = element("to", HTMLInputElement);
		this.bars = new Float64Array();
		/** Of the view that the bars are for. */
		this.key = "";
		element("timeline", HTMLElement).hidden = !duration;

		const { canvas } = this;
		this.from.onchange = this.to.onchange = () => go({ from: this.from.value, to: this.to.value });
		// The browser would take a quick drag for a fling, and use up the next tap to stop it.
		canvas.addEventListener("touchmove", event => event.preventDefault(), { passive: false });
		canvas.onpointerdown = ({ offsetX: anchor, pointerId }) => {
			/** @param {PointerEvent} event */
			const select = ({ offsetX: x }) => Math.abs(x - anchor) < 3 ? { from: "", to: "" } :
				{ from: this.secondsAt(Math.min(x, anchor)), to: this.secondsAt(Math.max(x, anchor)) };
			canvas.setPointerCapture(pointerId);
			canvas.onpointermove = event => this.paint(rangeOf({ ...DEFAULT_VIEW, ...select(event) }));
			canvas.onpointerup = canvas.onpointercancel = event => {
				canvas.onpointermove = canvas.onpointerup = canvas.onpointercancel = null;
				go(event.type === "pointerup" ? select(event) : {});
			};
		};
	}

	/**
	 * With only as many digits as a pixel can tell.
	 * @param {number} x
	 */
	secondsAt(x) {
		const seconds = this.duration / 1e6, digits = Math.max(0, Math.ceil(-Math.log10(seconds / 4000)));
		return String(Number((Math.max(0, Math.min(1, x / this.canvas.clientWidth)) * seconds).toFixed(digits)));
	}

	/** @param {Scene} scene */
	show({ view, events, shown, range }) {
		const key = `${view.kind}\n${view.pick}`;
		if (!this.duration)
			return;
		// A bar should hold several samples, or the strip shows little but chance.
		if (key !== this.key)
			this.bars = events.weighTimes(shown, Math.max(20, Math.min(400, Math.floor(events.times.length / 12))));
		this.key = key;
		this.from.value = view.from;
		this.to.value = view.to;
		this.paint(range);
	}

	/** @param {TimeRange?} range */
	paint(range) {
		const { canvas, bars, duration } = this;
		const context = beginPainting(canvas), colours = getComputedStyle(canvas);
		const width = canvas.clientWidth, floor = canvas.clientHeight - 16;
		const tallest = Math.max(...bars), barWidth = width / bars.length;

		context.fillStyle = colours.getPropertyValue("--accent");
		context.globalAlpha = 0.7;
		context.beginPath();
		bars.forEach((bar, i) => context.rect(i * barWidth, floor, barWidth, -floor * bar / tallest));
		context.fill();
		if (range) {
			const left = range.from / duration * width, right = Math.min(1, range.to / duration) * width;
			context.fillStyle = colours.getPropertyValue("--page");
			context.fillRect(0, 0, left, floor);
			context.fillRect(right, 0, width - right, floor);
			context.strokeStyle = colours.color;
			context.strokeRect(left, 0.5, right - left, floor - 1);
		}

		const leastStep = duration * 90 / width, power = 10 ** Math.floor(Math.log10(leastStep));
		const step = power * ([1, 2, 5].find(factor => factor * power >= leastStep) ?? 10);
		context.globalAlpha = 1;
		context.fillStyle = colours.getPropertyValue("--faint");
		for (let time = 0; time < duration - leastStep / 2; time += step) {
			const x = Math.round(time / duration * width);
			context.fillRect(x, floor, 1, 6);
			context.fillText(time ? formatTime(time) : "0", x + 4, floor + 9);
		}
	}
}
