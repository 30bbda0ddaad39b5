// SPDX-License-Identifier: GPL-2.0-only
// usage: node perfetto.js FOLDER TRACE QUERY...
// Loads a trace into Perfetto's engine and prints the answers, which must be one column of text.
"use strict";

const fs = require("fs");
const vm = require("vm");

const [folder, trace, ...queries] = process.argv.slice(2);

// The numbers of Perfetto's remote procedure calls, and of the fields of their messages.
const APPEND = 1, FINALIZE = 2, QUERY = 3;
const MESSAGE = 1, METHOD = 2, TRACE_DATA = 101, QUERY_ARGUMENTS = 103, SQL = 1;
const APPEND_RESULT = 201, QUERY_RESULT = 203, ERROR = 2, BATCH = 3, STRINGS = 5, IS_LAST = 6;

const varint = value => value < 128 ? [value] : [value & 127 | 128, ...varint(value >>> 7)];
const field = (number, ...parts) => {
	const bytes = Buffer.concat(parts);
	return Buffer.concat([Buffer.from([...varint(number << 3 | 2), ...varint(bytes.length)]), bytes]);
};

// The values of one field, in all of the messages.
function pick(messages, wanted) {
	const found = [];
	for (const bytes of messages) {
		let at = 0;
		const next = () => bytes[at] < 128 ? bytes[at++] : (bytes[at++] & 127) + 128 * next();
		while (at < bytes.length) {
			const key = next();
			let value = next();
			if ((key & 7) === 2)
				value = bytes.subarray(at, at += value);
			if (key >> 3 === wanted)
				found.push(value);
		}
	}
	return found;
}

// The engine expects to be a browser's worker.
const worker = {
	console: { ...console, log() {}, warn() {} },
	crypto: require("crypto").webcrypto,
	location: { href: "" },
	importScripts() {},
	XMLHttpRequest: class {
		open() {}
		send() {
			this.response = fs.readFileSync(`${folder}/trace_processor.wasm`);
		}
	},
	performance, setTimeout, clearTimeout, TextDecoder, TextEncoder, TypeError, Uint8Array, WebAssembly,
};
worker.self = worker;
vm.runInNewContext(fs.readFileSync(`${folder}/engine_bundle.js`, "utf8"), worker);

let replies = [];
const port = { postMessage: data => replies.push(Buffer.from(data)) };

function call(method, ...fields) {
	replies = [];
	port.onmessage({ data: new Uint8Array(field(MESSAGE, Buffer.from([METHOD << 3, method]), ...fields)) });
	return pick([Buffer.concat(replies)], MESSAGE);
}

function check(errors) {
	if (errors.some(text => text.length))
		throw new Error(errors.join("\n"));
}

async function main() {
	worker.onmessage({ data: port });
	// It has compiled itself by now, and has only promises left to settle.
	await new Promise(setImmediate);
	check(pick(pick(call(APPEND, field(TRACE_DATA, fs.readFileSync(trace))), APPEND_RESULT), ERROR));
	call(FINALIZE);
	for (const query of queries) {
		const results = pick(call(QUERY, field(QUERY_ARGUMENTS, field(SQL, Buffer.from(query)))), QUERY_RESULT);
		check(pick(results, ERROR));
		if (!pick(pick(results, BATCH), IS_LAST).includes(1))
			throw new Error(`no whole answer to ${query}`);
		process.stdout.write(pick(pick(results, BATCH), STRINGS).join("").replaceAll("\0", "\n"));
	}
}

main();
