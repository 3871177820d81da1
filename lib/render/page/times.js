// SPDX-License-Identifier: GPL-2.0-or-later
/* When samples and waits happened, from lib/render/html_times.c. Times here are in seconds. */
/* exported wholeTime, shareWithin, amountsWithin, fillCells */

/**
 * @typedef {{start: number, duration: number, not_running: number, cpu: number, irqs_off: boolean,
 *	command: string, symbol: string}} Stall
 * @typedef {{kind: string, time: number, text: string}} Marker
 * @typedef {{from: number, to: number}} Period
 *
 * @typedef {object} Timeline all but the stalls and markers are in microseconds
 * @property {number} from
 * @property {number} to
 * @property {number} period between two samples of a CPU, or 0 if they do not follow a clock
 * @property {Stall[]} stalls
 * @property {Marker[]} markers the triggers of an incident and, if it was asked for, the kernel's log
 */

const MICROSECOND = 1e-6, SPAN_LENGTH = 4;
/** @type {Period} */
const wholeTime = {from: (data.timeline?.from ?? 0) * MICROSECOND, to: (data.timeline?.to ?? 0) * MICROSECOND};

/**
 * Visits each sample, whose start and end are equal, and each wait, of the rows that are wanted.
 * @param {(row: number) => boolean} isWanted
 * @param {(row: number, start: number, end: number, amount: number) => void} visit
 */
function forEachOccurrence(isWanted, visit) {
	const {points = [], spans = []} = data;

	for (let at = 0; at < points.length; at += 2 + points[at + 1]) {
		const row = points[at], count = isWanted(row) ? points[at + 1] : 0;

		for (let index = 0, time = 0; index < count; index++) {
			time += points[at + 2 + index];
			visit(row, time * MICROSECOND, time * MICROSECOND, samples.amount[row] / count);
		}
	}
	for (let at = 0; at < spans.length; at += SPAN_LENGTH) {
		if (isWanted(spans[at]))
			visit(spans[at], spans[at + 1] * MICROSECOND, (spans[at + 1] + spans[at + 2]) * MICROSECOND,
				samples.amount[spans[at]] * spans[at + 3]);
	}
}

/**
 * How much of an occurrence lies in a period, from 0 to 1.
 * @param {number} start
 * @param {number} end
 * @param {number} from
 * @param {number} to
 */
function shareWithin(start, end, from, to) {
	if (start === end)
		return Number(start >= from && start < to);
	return Math.max(Math.min(end, to) - Math.max(start, from), 0) / (end - start);
}

/**
 * The amount of every row within a period.
 * @param {Period} period
 */
function amountsWithin({from, to}) {
	const amounts = new Float64Array(samples.amount.length);

	forEachOccurrence(() => true, (row, start, end, amount) => {
		amounts[row] += amount * shareWithin(start, end, from, to);
	});
	return amounts;
}

/**
 * Cuts a period into equal steps, and adds each occurrence to the cells of its steps.
 * @param {Float32Array} cells
 * @param {Int32Array} firstCells for every row, where its run of cells begins, or -1 to leave it out
 * @param {Period} period
 * @param {number} steps
 */
function fillCells(cells, firstCells, {from, to}, steps) {
	const step = (to - from) / steps;

	forEachOccurrence((row) => firstCells[row] >= 0, (row, start, end, amount) => {
		const first = Math.floor((start - from) / step), last = Math.floor((end - from) / step);

		for (let index = Math.max(first, 0); index <= Math.min(last, steps - 1); index++)
			cells[firstCells[row] + index] += first === last ? amount :
				amount * shareWithin(start, end, from + index * step, from + (index + 1) * step);
	});
}
