// SPDX-License-Identifier: GPL-2.0-or-later
/* The figures of a comparison under the page's filters, as lib/profile/comparison.c has them. */
/* exported tallyChanges, TOTAL, VERDICTS */

/** @typedef {{before: number, after: number, change: number, margin: number, direction: number}} Change */

/** Stands in place of a function's number. A command's key is the complement of its label, as in a Box. */
const TOTAL = Infinity;
const RISK = 0.02, LARGE_ROW_SHARE = 0.01;
/** By the direction plus one. */
const VERDICTS = ["less", "", "MORE"];

/**
 * @param {number[]} rows
 * @param {(row: number) => number} keyOf
 * @returns {Map<number, Estimate[]>} for both sides, without their weights
 */
function estimate(rows, keyOf) {
	const sides = data.sides ?? [];
	/** @type {Map<number, Map<number, {amount: number, count: number}>[]>} */
	const runsByKey = new Map();

	for (const row of rows) {
		const both = runsByKey.get(keyOf(row)) ?? sides.map(() => new Map()), number = data.runs[row];
		const run = both[samples.side[row]].get(number) ?? {amount: 0, count: 0};

		run.amount += samples.amount[row] * sides[samples.side[row]].length;
		run.count += samples.count[row];
		both[samples.side[row]].set(number, run);
		runsByKey.set(keyOf(row), both);
	}
	return new Map([...runsByKey].map(([key, both]) => [key, both.map((runs, side) => {
		const sums = {sum: 0, squares: 0, sampling: 0, weights: 0, runs: sides[side].length};

		for (const [number, sample] of key === TOTAL ? sides[side] : [...runs.keys()].map((one) => [one, 0])) {
			const {amount, count} = runs.get(number) ?? {amount: 0, count: 0};
			const weight = count ? amount / count : sample * sums.runs;

			sums.sum += count * weight;
			sums.squares += (count * weight) ** 2;
			sums.sampling += count * weight ** 2;
			sums.weights += weight;
		}
		return sums;
	})]));
}

/**
 * @param {Estimate[]} sides
 * @param {Estimate[]} total
 * @param {Quantiles} quantiles
 * @returns {Change}
 */
function changeOf(sides, total, quantiles) {
	const [before, after] = sides.map(({sum, runs}) => sum / runs), change = after - before;
	const margin = marginOf(sides.map((side, index) => ({...side, weights: total[index].weights})), quantiles);

	return {before, after, change, margin, direction: Math.abs(change) > margin ? Math.sign(change) : 0};
}

/**
 * The changes of the total, of each function's own amount and of each command.
 * @param {number[]} rows of both sides
 */
function tallyChanges(rows) {
	const total = estimate(rows, () => TOTAL).get(TOTAL);
	/** @type {Map<number, Change>} */
	const changes = new Map(total ? [[TOTAL, changeOf(total, total, quantilesFor(RISK))]] : []);
	/** @type {((row: number) => number)[]} */
	const axes = [(row) => data.frames[2 * samples.frame[row] + 1], (row) => ~samples.command[row]];
	/** @param {Estimate[]} sides */
	const sizeOf = ([before, after]) => before.sum + after.sum;

	if (!total)
		return changes;
	for (const keyOf of axes) {
		const all = [...estimate(rows, keyOf)].filter(([, sides]) => sizeOf(sides) > 0);

		for (const isLarge of [true, false]) {
			const group = all.filter(([, sides]) => (sizeOf(sides) >= LARGE_ROW_SHARE * sizeOf(total)) === isLarge);
			const quantiles = quantilesFor(RISK / 2 / group.length);

			for (const [key, sides] of group)
				changes.set(key, changeOf(sides, total, quantiles));
		}
	}
	return changes;
}
