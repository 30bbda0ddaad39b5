// SPDX-License-Identifier: GPL-2.0-only
// usage: node flamegraph.js [--phone] [--dark] FILE ACTION...
// Uses a flame graph as a person would, and prints a line with what the page then says.
// A place is ROW,ACROSS: the row from 0, and a fraction of the width.
"use strict";

const { withPage, openFlameGraph } = require("./browser.js");

const [file, ...steps] = process.argv.slice(2).filter(word => !word.startsWith("--"));
const isPhone = process.argv.includes("--phone");
const ROW_HEIGHT = isPhone ? 28 : 20;
const options = {
	colorScheme: process.argv.includes("--dark") ? "dark" : "light",
	permissions: ["clipboard-read", "clipboard-write"],
	...isPhone && { viewport: { width: 375, height: 667 }, hasTouch: true, isMobile: true },
};

withPage(async page => {
	const say = (...texts) => console.log(texts.filter(text => text !== "").join(" | "));
	const print = async (...ids) => say(...await Promise.all(ids.map(id => page.textContent(`#${id}`))));
	const printZoom = () => print("zoom-name", "zoom-amount");
	const locate = async place => {
		const [row, across] = place.split(",").map(Number);
		await page.locator("#flames").scrollIntoViewIfNeeded();
		const { x, y, width } = await page.locator("#flames").boundingBox();
		return [x + across * width, y + (row + 0.5) * ROW_HEIGHT];
	};
	// From the top of a row, where there is no text.
	const pixels = row => page.$eval("#flames", (canvas, y) => {
		const { data } = canvas.getContext("2d").getImageData(0, y, canvas.width, 1);
		return Array.from({ length: canvas.width }, (_, x) => [...data.slice(4 * x, 4 * x + 4)]);
	}, row * ROW_HEIGHT + 3);
	const thenZoom = act => async argument => {
		await act(argument);
		await printZoom();
	};

	const actions = {
		click: thenZoom(async place => (isPhone ? page.touchscreen.tap(...await locate(place)) : page.mouse.click(...await locate(place)))),
		press: thenZoom(async keys => {
			for (const key of keys.split(" "))
				await page.keyboard.press(key);
		}),
		type: thenZoom(text => page.keyboard.type(text)),
		button: thenZoom(name => page.getByRole("button", { name, exact: true }).first()[isPhone ? "tap" : "click"]()),
		focus: thenZoom(id => page.focus(`#${id}`)),
		pick: thenZoom(label => page.locator("select:visible", { has: page.locator("option").getByText(label, { exact: true }) })
			.selectOption({ label })),
		back: thenZoom(() => page.goBack()),
		forward: thenZoom(() => page.goForward()),
		// As when the link is pasted into another window.
		reopen: thenZoom(async other => {
			const hash = new URL(page.url()).hash;
			await page.goto("about:blank");
			await openFlameGraph(page, other || file, hash);
		}),
		link: thenZoom(hash => page.goto(page.url().split("#")[0] + hash)),
		drag: thenZoom(async fractions => {
			const { x, y, width } = await page.locator("#strip").boundingBox();
			const [from, to] = fractions.split(",").map(across => ({ x: x + across * width, y: y + 20 }));
			if (isPhone) {
				const session = await page.context().newCDPSession(page);
				for (const [type, ...touchPoints] of [["touchStart", from], ["touchMove", to], ["touchEnd"]])
					await session.send("Input.dispatchTouchEvent", { type, touchPoints });
				await page.waitForURL(/to=/);
				return;
			}
			await page.mouse.move(from.x, from.y);
			await page.mouse.down();
			await page.mouse.move(to.x, to.y);
			await page.mouse.up();
		}),
		async hover(place) {
			await page.mouse.move(...await locate(place));
			await page.locator("#tooltip").waitFor();
			await print("tooltip-name", "tooltip-where", "tooltip-amount", "tooltip-self");
		},
		async search(query) {
			await page.fill("#search", query);
			await page.locator("#search").blur();
			await print("matched");
		},
		// The nearest of the names below.
		async colour(place) {
			const [row, across] = place.split(",").map(Number), line = await pixels(row);
			const [red, green, blue] = line[Math.floor(across * line.length)];
			const angle = Math.atan2(Math.sqrt(3) * (green - blue), 2 * red - green - blue);
			const hue = (angle * 180 / Math.PI + 360) % 360;
			const ends = { red: 8, orange: 40, yellow: 57, olive: 80, green: 140, teal: 185, blue: 225, purple: 290, pink: 330 };
			say(Math.max(red, green, blue) - Math.min(red, green, blue) < 25 ? "grey" :
				Object.keys(ends).find(name => hue < ends[name]) ?? "red");
		},
		// Where a row has the colour of a match, in percent of its width.
		async marks(row) {
			const line = (await pixels(row)).map(([red, green, blue]) => red > 230 && green < 140 && blue > 230);
			say(line.flatMap((is, x) => is && !line[x - 1] ? [Math.round(100 * x / line.length)] : []).join());
		},
		// The first three.
		async rows(id) {
			say(...(await page.locator(`#${id} tr`).allInnerTexts()).slice(0, 3).map(row => row.replace(/\s+/g, " ").trim()));
		},
		// Its controls and landmarks, as a screen reader is told of them.
		async roles(wanted) {
			const { nodes } = await (await page.context().newCDPSession(page)).send("Accessibility.getFullAXTree");
			say(...nodes.filter(node => !node.ignored && wanted.split(" ").includes(node.role.value))
				.map(node => node.name?.value.trim() || "UNNAMED").sort());
		},
		async contrast(selector) {
			const [text, ground] = await page.$eval(selector, target =>
				[getComputedStyle(target).color, getComputedStyle(document.body).backgroundColor]);
			const luminance = colour => colour.match(/\d+/g).slice(0, 3).reduce((sum, value, i) =>
				sum + [0.2126, 0.7152, 0.0722][i] * ((value / 255 + 0.055) / 1.055) ** 2.4, 0.05);
			const ratio = luminance(text) / luminance(ground);
			say(ratio >= 4.5 ? "light on dark" : 1 / ratio >= 4.5 ? "dark on light" : "too low");
		},
		overflow: async () => say(await page.evaluate(() => document.documentElement.scrollWidth) - page.viewportSize().width),
		list: async selector => say(...await page.locator(selector).allTextContents()),
		count: async selector => say(await page.locator(selector).count()),
		value: async id => say(await page.inputValue(`#${id}`)),
		focused: async () => say(await page.evaluate(() => document.activeElement.id || document.activeElement.textContent)),
		clipboard: async () => say(await page.evaluate(() => navigator.clipboard.readText())),
		url: () => say(new URL(page.url()).hash.replace(/(zoom|leaf|function)=[^&]*/g, "$1")),
		text: print,
		picture: path => page.screenshot({ path, fullPage: true }),
	};

	await openFlameGraph(page, file);
	for (const step of steps) {
		const [, action, argument] = step.match(/^(\w+) ?(.*)$/);
		await actions[action](argument);
	}
}, options);
