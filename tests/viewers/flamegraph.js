// SPDX-License-Identifier: GPL-2.0-only
// usage: node flamegraph.js FILE ACTION...
// Uses a flame graph with the mouse and the keyboard, and prints what the page then says.
// A place is ROW,ACROSS: the row from 0, and a fraction of the width.
"use strict";

const { withPage, openFlameGraph } = require("./browser.js");

const ROW_HEIGHT = 20;
const [file, ...steps] = process.argv.slice(2);

withPage(async page => {
	const print = async (...ids) =>
		console.log((await Promise.all(ids.map(id => page.textContent(`#${id}`)))).join(" | ").replace("\n", " | "));
	const locate = async place => {
		const [row, across] = place.split(",").map(Number);
		const { x, y, width } = await page.locator("#flames").boundingBox();
		return [x + across * width, y + (row + 0.5) * ROW_HEIGHT];
	};
	const printZoom = () => print("zoom-name", "zoom-amount");

	const actions = {
		async click(place) {
			await page.mouse.click(...await locate(place));
			await printZoom();
		},
		async hover(place) {
			await page.mouse.move(...await locate(place));
			await page.locator("#tooltip").waitFor();
			await print("tooltip-name", "tooltip-where", "tooltip-amount");
		},
		async search(query) {
			await page.fill("#search", query);
			await page.locator("#search").blur();
			await print("matched");
		},
		async press(key) {
			await page.keyboard.press(key);
			await printZoom();
		},
		async pick(label) {
			await page.selectOption("select:visible", { label });
			await page.locator("select:visible").blur();
			await printZoom();
		},
		async drag(fractions) {
			const [from, to] = fractions.split(",").map(Number);
			const { x, y, width } = await page.locator("#strip").boundingBox();
			await page.mouse.move(x + from * width, y + 20);
			await page.mouse.down();
			await page.mouse.move(x + to * width, y + 20);
			await page.mouse.up();
			await printZoom();
		},
		// The hue in degrees, from the top of a box, where there is no text.
		async hue(place) {
			const [row, across] = place.split(",").map(Number);
			const [red, green, blue] = await page.$eval("#flames", (canvas, [x, y]) =>
				[...canvas.getContext("2d").getImageData(x * canvas.width, y, 1, 1).data], [across, row * ROW_HEIGHT + 2]);
			const angle = Math.atan2(Math.sqrt(3) * (green - blue), 2 * red - green - blue);
			console.log(Math.round(angle * 180 / Math.PI + 360) % 360);
		},
		async count(selector) {
			console.log(await page.locator(selector).count());
		},
		text: print,
		picture: path => page.screenshot({ path }),
	};

	await openFlameGraph(page, file);
	for (const step of steps) {
		const [, action, argument] = step.match(/^(\w+) (.*)$/);
		await actions[action](argument);
	}
});
