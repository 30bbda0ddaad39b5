// SPDX-License-Identifier: GPL-2.0-only
// Headless Chromium for the scripts beside this one: $CHROMIUM, or else the one on PATH.
"use strict";

const { execFileSync } = require("child_process");
const path = require("path");
const { pathToFileURL } = require("url");

const output = (command, ...args) => execFileSync(command, args, { encoding: "utf8" }).trim();

// The folder of one of scripts/setup-viewers' tools.
const viewer = name => output(path.join(__dirname, "../../scripts/setup-viewers"), name);

// Runs `use(page)`. It fails if the page throws, opens a dialog or asks the network for anything.
async function withPage(use, options = {}) {
	const browser = await require(viewer("playwright")).chromium.launch({
		executablePath: process.env.CHROMIUM || output("sh", "-c", "command -v chromium"),
		// This Playwright would ask for a headless mode that Chromium no longer has.
		headless: false,
		// Chromium cannot start its sandbox as root.
		chromiumSandbox: process.getuid() !== 0,
		args: ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
			"--disable-background-networking", "--disable-component-update"],
	});
	try {
		const page = await browser.newPage({ viewport: { width: 1200, height: 700 }, offline: true, ...options });
		const problems = [];
		page.setDefaultTimeout(60000);
		page.on("pageerror", error => problems.push(error.stack));
		page.on("dialog", dialog => problems.push(`a dialog: ${dialog.message()}`) && dialog.dismiss());
		page.on("request", request => /^https?:/.test(request.url()) && problems.push(request.url()));
		await use(page);
		if (problems.length)
			throw new Error(problems.join("\n"));
	} finally {
		await browser.close();
	}
}

// Returns the milliseconds from the start of loading to the first picture.
async function openFlameGraph(page, file, hash = "") {
	await page.goto(pathToFileURL(file).href + hash);
	return Number(await page.locator("body[data-opened-ms]").getAttribute("data-opened-ms"));
}

module.exports = { viewer, withPage, openFlameGraph };
