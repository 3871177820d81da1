// SPDX-License-Identifier: GPL-2.0-or-later
/* The intervals of lib/profile/statistics.c, for filters that are chosen in the page. A test compares the two. */
/* exported quantilesFor, marginOf */

/**
 * @typedef {object} Estimate of one side
 * @property {number} sum of each run's amount
 * @property {number} squares
 * @property {number} sampling the variances of the runs' amounts, by the counts alone
 * @property {number} weights what one sample stands for, over all runs
 * @property {number} runs
 *
 * @typedef {(degrees: number) => number} Quantiles
 */

const MAX_DEGREES = 63, ANGLES = 2048;

/**
 * P(|T| > t), as an integral over a quarter of a circle. With no degrees, T is normal.
 * @param {number} t
 * @param {number} degrees
 */
function tail(t, degrees) {
	let sum = 0;

	for (let step = 0.5; step < ANGLES; step++) {
		const square = (t / Math.sin(step / ANGLES * Math.PI / 2)) ** 2;

		sum += degrees ? (1 + square / degrees) ** (-degrees / 2) : Math.exp(-square / 2);
	}
	return sum / ANGLES;
}

/**
 * @param {number} risk
 * @returns {Quantiles}
 */
function quantilesFor(risk) {
	/** @type {number[]} */
	const known = [];
	/** @param {number} degrees */
	const find = (degrees) => {
		let [low, high] = [1, 1e12];

		while (high > low * (1 + 1e-7)) {
			const middle = Math.sqrt(low * high);

			[low, high] = tail(middle, degrees) > risk ? [middle, high] : [low, middle];
		}
		return high;
	};

	return (degrees) => known[Math.min(degrees, MAX_DEGREES)] ??= find(Math.min(degrees, MAX_DEGREES));
}

/** @param {Estimate} side */
function spreadOf({sum, squares, runs}) {
	return runs < 2 ? 0 : Math.max(squares - sum * sum / runs, 0) / (runs - 1) / runs;
}

/**
 * The wider of Welch's margin and that of Poisson's counts.
 * @param {Estimate[]} sides
 * @param {Quantiles} quantiles
 */
function marginOf([before, after], quantiles) {
	const a = spreadOf(before), b = spreadOf(after);
	const parts = a * a / Math.max(before.runs - 1, 1) + b * b / Math.max(after.runs - 1, 1);
	const own = before.sampling / before.runs ** 2 + after.sampling / after.runs ** 2;
	const pooled = before.sum / before.runs * after.weights / after.runs ** 2 +
		after.sum / after.runs * before.weights / before.runs ** 2;

	return Math.max(quantiles(0) * Math.sqrt(Math.max(own, pooled)),
		parts > 0 ? quantiles(Math.floor(Math.max((a + b) ** 2 / parts, 1))) * Math.sqrt(a + b) : 0);
}
