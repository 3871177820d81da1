// SPDX-License-Identifier: GPL-2.0-or-later
/* The figures of a comparison, under the page's filters. docs/comparing.md gives the method. */
/* exported tallyChanges, TOTAL */

/** @typedef {{before: number, after: number, change: number, margin: number, direction: number}} Change */

/** Stands in place of a function's number. */
const TOTAL = -1;

/**
 * Each function's own amount on both sides, and the variance that sampling gives their difference.
 * @param {Iterable<number>} rows
 */
function sumSides(rows) {
	/** @type {Map<number, {sides: number[], variance: number}>} */
	const sums = new Map([[TOTAL, {sides: [0, 0], variance: 0}]]);

	for (const row of rows) {
		for (const id of [TOTAL, data.frames[2 * samples.frame[row] + 1]]) {
			const sum = sums.get(id) ?? {sides: [0, 0], variance: 0};

			sum.sides[samples.side[row]] += samples.amount[row];
			sum.variance += samples.amount[row] ** 2 / Math.max(samples.count[row], 1);
			sums.set(id, sum);
		}
	}
	return sums;
}

const wholeSums = sumSides(data.changes ? samples.amount.keys() : []);
const wholeMargins = new Map(data.changes?.map(({id, change, high}) => [id ?? TOTAL, high - change]));

/**
 * The page has no single runs. So a part of a function's samples gets the margin of them all,
 * scaled by its sampling noise. With no filter, that is opreport's own margin.
 * @param {number[]} rows of both sides
 * @returns {Map<number, Change>}
 */
function tallyChanges(rows) {
	return new Map([...sumSides(rows)].map(([id, {sides: [before, after], variance}]) => {
		const margin = (wholeMargins.get(id) ?? 0) * Math.sqrt(variance / (wholeSums.get(id)?.variance || 1));
		const change = after - before;

		return [id, {before, after, change, margin, direction: Math.abs(change) > margin ? Math.sign(change) : 0}];
	}));
}
