// SPDX-License-Identifier: GPL-2.0-or-later
/* The samples that lib/render/html.c wrote, and what can be added up from them. */
/* exported data, samples, WALL_TIME, isOfTime, isOfMemory, hasIrqsOff, contextNames, distinctNames, selectRows */
/* exported tallyFunctions, framesWith, rowsWith, tallyCalls, tallyWakers, tallyHolders */

/**
 * @typedef {object} Code
 * @property {string} name
 * @property {string} image
 * @property {string} kind
 * @property {boolean} [inlined]
 * @property {string} [start] that of its Listing
 *
 * @typedef {object} Line of source or assembly
 * @property {string} place
 * @property {string} text
 * @property {string} [line] the place of an instruction's source line
 *
 * @typedef {{symbol: string, image: string, start: string, source: Line[], assembly: Line[],
 *	files: string[]}} Listing
 *
 * @typedef {object} Data
 * @property {string} header
 * @property {string} filters the options that the page was written with
 * @property {string} command
 * @property {string} unit
 * @property {string[]} labels
 * @property {Code[]} functions
 * @property {number[]} frames pairs of a caller (or -1), which comes earlier, and a function
 * @property {number[]} samples rows of nine columns, in the order of the object "samples"
 * @property {number[]} wakers triples of a sleep's row, the label of its waker, and its frame or -1
 * @property {number[]} waiters triples of a holder's row, and the command and the frame that have waited for it
 * @property {Listing[]} listings
 * @property {number[]} offsets with listings: for each row, its place in its function
 * @property {Timeline | null} timeline
 * @property {number[]} [points] with a timeline, for each row: its number, a count, and that many steps in time
 * @property {number[]} [spans] for each wait: its row, start, length and share of the row's amount
 * @property {number[]} [timeless] the rows of threads that were never seen, which are spread over their run
 * @property {Call[]} calls
 * @property {number[][][]} [sides] in a comparison: for each run of each side, its number and the amount of a sample
 * @property {number[]} runs in a comparison: that number for each row
 *
 * @typedef {object} Picked
 * @property {number[]} rows
 * @property {Float64Array} amounts for every row, within the chosen time
 */

/** @type {Data} */
const data = JSON.parse(document.getElementById("data")?.textContent ?? "");
const ROW_LENGTH = 9, ROW_COUNT = data.samples.length / ROW_LENGTH;
const WALL_TIME = "wall-time";

/** @param {number} field */
function numbersIn(field) {
	return new Float64Array(ROW_COUNT).map((_, row) => data.samples[row * ROW_LENGTH + field]);
}

/** One text may be in the labels twice. Rows get one number for it. */
const labelNumbers = new Map(data.labels.map((name, number) => [name, number]));

/** @param {number} field */
function labelsIn(field) {
	return Int32Array.from(numbersIn(field).map((label) => labelNumbers.get(data.labels[label]) ?? 0));
}

const samples = {
	frame: Int32Array.from(numbersIn(0)), event: labelsIn(1), context: labelsIn(2), command: labelsIn(3),
	cpu: labelsIn(4), side: numbersIn(5), amount: numbersIn(6), count: numbersIn(7), thread: numbersIn(8),
};

/**
 * The rows of these events are in milliseconds, and have a state or a lock in place of a context.
 * @param {string} event
 */
function isOfTime(event) {
	return event === WALL_TIME || /^lock-(waiters|spins|holders)$/.test(event);
}

/**
 * The rows of these events are in bytes, and have a cache in place of a context.
 * @param {string} event
 */
function isOfMemory(event) {
	return /^(live|allocated)-memory: /.test(event);
}

const hasIrqsOff = data.labels.map((name) => name.endsWith(",irqs-off"));
const contextNames = data.labels.map((name) => name.replace(/,irqs-off$/, ""));

/**
 * The names in a column, the one with most samples first.
 * @param {Int32Array} column
 * @param {string} event only in the rows of this event, unless it is empty
 * @param {string[]} names for each label
 */
function distinctNames(column, event, names = data.labels) {
	const wanted = labelNumbers.get(event), sums = new Float64Array(names.length).fill(NaN);
	/** @type {Map<string, number>} */
	const amounts = new Map();

	column.forEach((label, row) => {
		if (!event || samples.event[row] === wanted)
			sums[label] = (sums[label] || 0) + samples.amount[row];
	});
	sums.forEach((sum, label) => {
		if (!Number.isNaN(sum))
			amounts.set(names[label], (amounts.get(names[label]) ?? 0) + sum);
	});
	return [...amounts].sort((a, b) => b[1] - a[1]).map(([name]) => name);
}

/**
 * The rows that pass the view's filters, apart from time and side.
 * @param {View} view
 */
function selectRows(view) {
	/** @param {string} wanted */
	const equalTo = (wanted) => data.labels.map((name) => !wanted || name === wanted);
	const events = equalTo(view.event), commands = equalTo(view.command), cpus = equalTo(view.cpu);
	const contexts = contextNames.map((name, label) => (!view.irqs || hasIrqsOff[label]) &&
		(view.context === ANY_CONTEXT || (view.context ? name === view.context : name !== "idle")));
	const rows = [];

	for (let row = 0; row < ROW_COUNT; row++) {
		if (events[samples.event[row]] && contexts[samples.context[row]] &&
		    commands[samples.command[row]] && cpus[samples.cpu[row]])
			rows.push(row);
	}
	return rows;
}

/** @param {number} frame */
function functionsFrom(frame) {
	const ids = [];

	for (; frame >= 0; frame = data.frames[2 * frame])
		ids.push(data.frames[2 * frame + 1]);
	return ids;
}

/**
 * Each function's own and inclusive amount.
 * @param {Picked} picked
 */
function tallyFunctions({rows, amounts}) {
	const count = data.functions.length, counted = new Int32Array(count).fill(-1);
	const tally = {own: new Float64Array(count), inclusive: new Float64Array(count), total: 0};

	for (const row of rows) {
		tally.total += amounts[row];
		for (let frame = samples.frame[row]; frame >= 0; frame = data.frames[2 * frame]) {
			const id = data.frames[2 * frame + 1];

			tally.own[id] += frame === samples.frame[row] ? amounts[row] : 0;
			// Recursion counts once.
			tally.inclusive[id] += counted[id] === row ? 0 : amounts[row];
			counted[id] = row;
		}
	}
	return tally;
}

/**
 * For each frame, 1 if it has one of some functions on its stack.
 * @param {(id: number) => boolean} isWanted
 */
function framesWith(isWanted) {
	const frames = new Uint8Array(data.frames.length / 2);

	frames.forEach((_, frame) => {
		frames[frame] = Number(isWanted(data.frames[2 * frame + 1]) || frames[data.frames[2 * frame]] === 1);
	});
	return frames;
}

/**
 * Makes a test of whether a row has one of some functions on its stack.
 * @param {(id: number) => boolean} isWanted
 */
function rowsWith(isWanted) {
	const frames = framesWith(isWanted);

	return (/** @type {number} */ row) => frames[samples.frame[row]] === 1;
}

/**
 * Who calls a function and whom it calls. A sample counts once for each of them, at any level of
 * a recursion.
 * @param {Picked} picked
 * @param {number} id
 */
function tallyCalls({rows, amounts}, id) {
	/** @type {Map<number, number>[]} */
	const [callers, callees] = [new Map(), new Map()];

	for (const row of rows.filter(rowsWith((other) => other === id))) {
		const stack = functionsFrom(samples.frame[row]);

		[callers, callees].forEach((sums, index) => {
			for (const other of new Set(stack.filter((_, at) => stack[index ? at + 1 : at - 1] === id)))
				sums.set(other, (sums.get(other) ?? 0) + amounts[row]);
		});
	}
	return {callers, callees};
}

/** @type {Map<number, number>} the place in data.wakers of each row that has a waker */
const wakerOfRow = new Map();

for (let at = 0; at < data.wakers.length; at += 3)
	wakerOfRow.set(data.wakers[at], at);

/**
 * Who ends the sleeps that have a function on their stack, most time first.
 * @param {Picked} picked
 * @param {number} id
 */
function tallyWakers({rows, amounts}, id) {
	/** @type {Map<string, {name: string, stack: number[], amount: number}>} */
	const wakers = new Map();

	for (const row of rows.filter(rowsWith((other) => other === id))) {
		const at = wakerOfRow.get(row);

		if (at === undefined)
			continue;
		const name = data.labels[data.wakers[at + 1]], frame = data.wakers[at + 2], key = `${frame} ${name}`;
		const waker = wakers.get(key) ?? {name, stack: functionsFrom(frame), amount: 0};

		waker.amount += amounts[row];
		wakers.set(key, waker);
	}
	return [...wakers.values()].sort((a, b) => b.amount - a.amount);
}

/**
 * Who held which lock while some rows waited under a function, most time first.
 * @param {Picked} picked of the waiters
 * @param {number} id
 */
function tallyHolders({rows, amounts}, id) {
	const frames = framesWith((other) => other === id);
	/**
	 * @param {number} row
	 * @param {number} command
	 * @param {number} frame
	 */
	const waiterOf = (row, command, frame) => `${samples.context[row]} ${samples.cpu[row]} ${data.labels[command]} ${frame}`;
	const waiters = new Set(rows.filter((row) => frames[samples.frame[row]])
		.map((row) => waiterOf(row, samples.command[row], samples.frame[row])));
	/** @type {Map<string, {id: number, lock: string, amount: number}>} */
	const holders = new Map();

	for (let at = 0; at < data.waiters.length; at += 3) {
		const row = data.waiters[at], lock = data.labels[samples.context[row]];
		const holderId = data.frames[2 * samples.frame[row] + 1], key = `${holderId} ${lock}`;

		if (!amounts[row] || !waiters.has(waiterOf(row, data.waiters[at + 1], data.waiters[at + 2])))
			continue;
		const holder = holders.get(key) ?? {id: holderId, lock, amount: 0};

		holder.amount += amounts[row];
		holders.set(key, holder);
	}
	return [...holders.values()].sort((a, b) => b.amount - a.amount);
}
