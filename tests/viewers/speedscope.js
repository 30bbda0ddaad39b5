// SPDX-License-Identifier: GPL-2.0-only
// usage: node speedscope.js FILE
// Prints each thread's rows of speedscope's own table: function, self and total milliseconds.
"use strict";

const fs = require("fs");
const { pathToFileURL } = require("url");
const { viewer, withPage } = require("./browser.js");

const MILLISECONDS = { ns: 1e-6, "µs": 1e-3, ms: 1, s: 1e3 };

function milliseconds(cell) {
	const [, amount, unit] = cell.match(/^([\d.]+)(ns|µs|ms|s)/);
	return amount * MILLISECONDS[unit];
}

withPage(async page => {
	const data = fs.readFileSync(process.argv[2]);
	// Without a path, the page does not offer the function that takes a file.
	await page.goto(`${pathToFileURL(viewer("speedscope"))}/dist/release/index.html#localProfilePath=/none&view=sandwich`);
	await page.waitForFunction(() => window.speedscope);
	await page.evaluate(text => window.speedscope.loadFileFromBase64("a.json", text), data.toString("base64"));

	const { profiles } = JSON.parse(data);
	for (let i = 0; i < profiles.length; i++) {
		await page.waitForFunction(name => document.body.textContent.includes(name), `(${i + 1}/${profiles.length})`);
		await page.locator("tr:visible", { hasText: "%" }).first().waitFor();
		for (const [total, self, name] of await page.$$eval("tr:visible", rows => rows.map(row => [...row.querySelectorAll("td")].map(cell => cell.textContent))))
			if (name !== undefined)
				console.log([name, milliseconds(self), milliseconds(total)].join("\t"));
		await page.keyboard.press("n");
	}
}, { viewport: { width: 1200, height: 1000 } });
