// SPDX-License-Identifier: GPL-2.0-or-later
/* The samples that lib/render/html.c wrote, and what can be added up from them. */
/* exported Field, data, distinctLabels, selectSamples, buildTree, tallyFunctions, tallyCalls */

/**
 * @typedef {{name: string, image: string, kind: string}} Code
 * @typedef {{place: string, text: string, samples: number}} Line
 * @typedef {{symbol: string, image: string, source: Line[], assembly: Line[]}} Listing
 * @typedef {{id?: number, before: number, after: number, change: number, high: number,
 *	direction: number}} Change
 * @typedef {{event: string, context: string, command: string, cpu: string, side: number}} Filter
 *
 * @typedef {object} Data
 * @property {string} header
 * @property {string} command
 * @property {string} unit
 * @property {string[]} labels
 * @property {Code[]} functions
 * @property {number[]} frames pairs of a caller (or -1), which comes earlier, and a function
 * @property {number[]} samples rows with the columns in Field
 * @property {Listing[]} listings
 * @property {Change[]} [changes] in a comparison; the total comes first
 */

/** @type {Data} */
const data = JSON.parse(document.getElementById("data")?.textContent ?? "");
const Field = {frame: 0, event: 1, context: 2, command: 3, cpu: 4, side: 5, amount: 6, count: 7};

/**
 * The names in a column, the one with most samples first.
 * @param {number} field
 */
function distinctLabels(field) {
	/** @type {Map<string, number>} */
	const amounts = new Map();

	for (let at = 0; at < data.samples.length; at += Field.count) {
		const name = data.labels[data.samples[at + field]];

		amounts.set(name, (amounts.get(name) ?? 0) + data.samples[at + Field.amount]);
	}
	return [...amounts].sort((a, b) => b[1] - a[1]).map(([name]) => name);
}

/**
 * The offsets of the rows that pass. An empty name passes all.
 * @param {Filter} filter
 */
function selectSamples(filter) {
	/** @param {string} wanted */
	const equalTo = (wanted) => data.labels.map((name) => !wanted || name === wanted);
	const events = equalTo(filter.event), commands = equalTo(filter.command), cpus = equalTo(filter.cpu);
	const contexts = data.labels.map((name) => filter.context === "not idle" ? name !== "idle" :
		!filter.context || name.split(",").includes(filter.context));
	const rows = data.samples, selected = [];

	for (let at = 0; at < rows.length; at += Field.count) {
		if (rows[at + Field.side] === filter.side && events[rows[at + Field.event]] &&
		    contexts[rows[at + Field.context]] && commands[rows[at + Field.command]] &&
		    cpus[rows[at + Field.cpu]])
			selected.push(at);
	}
	return selected;
}

const irqsOffLabels = data.labels.map((name) => name.endsWith(",irqs-off"));

/** A box of the flame graph. Its children are found only once it is wide enough to show. */
class Box {
	/**
	 * @param {Box | null} parent
	 * @param {string} name
	 * @param {number} id of the function, or -1
	 * @param {(row: number, depth: number) => number} keyAt a function, ~label, or NaN at the end
	 */
	constructor(parent, name, id, keyAt) {
		this.parent = parent;
		/** @type {number} */
		this.depth = parent ? parent.depth + 1 : 0;
		this.name = name;
		this.id = id;
		this.keyAt = keyAt;
		this.amount = 0;
		this.irqsOff = 0;
		/** @type {number[]} */
		this.rows = [];
		/** @type {Box[] | null} */
		this.found = null;
	}

	/** @param {number} row */
	add(row) {
		const amount = data.samples[row + Field.amount];

		this.rows.push(row);
		this.amount += amount;
		this.irqsOff += irqsOffLabels[data.samples[row + Field.context]] ? amount : 0;
	}

	/** @returns {Box[]} */
	get children() {
		if (this.found)
			return this.found;
		/** @type {Map<number | string, Box>} */
		const boxes = new Map();

		for (const row of this.rows) {
			const key = this.keyAt(row, this.depth);

			if (Number.isNaN(key))
				continue;
			const name = key < 0 ? data.labels[~key] : data.functions[key].name;
			const box = boxes.get(key < 0 ? name : key) ?? new Box(this, name, Math.max(key, -1), this.keyAt);

			boxes.set(key < 0 ? name : key, box);
			box.add(row);
		}
		this.rows = [];
		this.found = [...boxes.values()].sort((a, b) => a.name < b.name ? -1 : 1);
		return this.found;
	}
}

const frameDepths = new Uint16Array(data.frames.length / 2);

frameDepths.forEach((_, frame) => {
	frameDepths[frame] = 1 + (data.frames[2 * frame] < 0 ? 0 : frameDepths[data.frames[2 * frame]]);
});

/**
 * From the command to the sampled function, or the other way if inverted.
 * @param {number[]} rows
 * @param {boolean} inverted
 */
function buildTree(rows, inverted) {
	const root = new Box(null, "all", -1, (row, depth) => {
		let frame = data.samples[row + Field.frame];
		const length = frameDepths[frame];
		let steps = inverted ? depth : length - depth;

		if (depth > length)
			return NaN;
		if (steps === length)
			return ~data.samples[row + Field.command];
		while (steps--)
			frame = data.frames[2 * frame];
		return data.frames[2 * frame + 1];
	});

	rows.forEach((row) => root.add(row));
	return root;
}

/**
 * Each function's own and inclusive amount, and how much has a match on its stack.
 * @param {number[]} rows
 * @param {boolean[]} matches by function
 */
function tallyFunctions(rows, matches) {
	const count = data.functions.length, counted = new Int32Array(count).fill(-1);
	const tally = {own: new Float64Array(count), inclusive: new Float64Array(count), total: 0, matched: 0};

	for (const row of rows) {
		const amount = data.samples[row + Field.amount];
		let frame = data.samples[row + Field.frame], matched = false;

		tally.total += amount;
		tally.own[data.frames[2 * frame + 1]] += amount;
		for (; frame >= 0; frame = data.frames[2 * frame]) {
			const id = data.frames[2 * frame + 1];

			// Recursion counts once.
			tally.inclusive[id] += counted[id] === row ? 0 : amount;
			counted[id] = row;
			matched = matched || matches[id];
		}
		tally.matched += matched ? amount : 0;
	}
	return tally;
}

/**
 * Who calls a function and whom it calls, at its innermost place on each stack.
 * @param {number[]} rows
 * @param {number} id
 */
function tallyCalls(rows, id) {
	/** @type {Map<number, number>[]} */
	const [callers, callees] = [new Map(), new Map()];

	for (const row of rows) {
		let frame = data.samples[row + Field.frame], callee = -1;

		for (; frame >= 0 && data.frames[2 * frame + 1] !== id; frame = data.frames[2 * frame])
			callee = frame;
		if (frame < 0)
			continue;
		[data.frames[2 * frame], callee].forEach((other, index) => {
			const sums = index ? callees : callers, key = data.frames[2 * other + 1];

			if (other >= 0)
				sums.set(key, (sums.get(key) ?? 0) + data.samples[row + Field.amount]);
		});
	}
	return {callers, callees};
}
