// SPDX-License-Identifier: GPL-2.0-or-later
/* The histogram of one call's lengths. Dragging over it chooses the calls that the page is about. */
/* exported callNames, amountsDuring, Histogram */

/**
 * @typedef {object} Call from lib/render/html_calls.c
 * @property {string} name
 * @property {number} count
 * @property {number} ns
 * @property {{from_ns: number, count: number}[]} spread
 * @property {number[]} within for each sample or wait in such a call: its row, the call's length in
 *	nanoseconds, its own start and end in microseconds, and its share of the row's amount
 */

const WITHIN_LENGTH = 5, BARS_IN_OCTAVE = 4;
const callNames = data.calls.filter(({count}) => count).sort((a, b) => b.ns - a.ns).map(({name}) => name);

/** @param {string} lengths nanoseconds as FROM-TO, or empty */
function parseLengths(lengths) {
	const [from, to] = lengths.split("-").map(Number);

	return to > from ? {from, to} : {from: 0, to: Infinity};
}

/**
 * The amount of every row within the chosen calls, and within a period.
 * @param {View} view
 * @param {Period | null} period
 */
function amountsDuring({call, lengths}, period) {
	const within = data.calls.find(({name}) => name === call)?.within ?? [], {from, to} = parseLengths(lengths);
	const amounts = new Float64Array(samples.amount.length);
	let counted = "";

	for (let at = 0; at < within.length; at += WITHIN_LENGTH) {
		const [row, ns, start, end, share] = within.slice(at, at + WITHIN_LENGTH);

		// In a recursion, a sample is listed once for each level.
		if (ns < from || ns >= to || counted === `${row} ${end}`)
			continue;
		counted = `${row} ${end}`;
		amounts[row] += samples.amount[row] * share *
			(period ? shareWithin(start * MICROSECOND, end * MICROSECOND, period.from, period.to) : 1);
	}
	return amounts;
}

/** @param {number} ns */
function lengthText(ns) {
	const power = Math.min(Math.floor(Math.log10(Math.max(ns, 1)) / 3), 3);

	return `${Number((ns / 1000 ** power).toPrecision(3))} ${["ns", "us", "ms", "s"][power]}`;
}

/** @param {number} ns */
function barOf(ns) {
	const octave = Math.floor(Math.log2(Math.max(ns, 1)));

	return BARS_IN_OCTAVE * octave + Math.floor((ns / 2 ** octave - 1) * BARS_IN_OCTAVE);
}

/** @param {number} bar */
const startOfBar = (bar) => 2 ** Math.floor(bar / BARS_IN_OCTAVE) * (1 + bar % BARS_IN_OCTAVE / BARS_IN_OCTAVE);

class Histogram {
	/**
	 * @param {HTMLElement} frame
	 * @param {(changes: Partial<View>) => void} change
	 */
	constructor(frame, change) {
		this.frame = frame;
		this.call = "";
		this.first = 0;
		/** @type {number | null} the bar where the button went down */
		this.anchor = null;
		frame.addEventListener("pointerdown", (event) => {
			this.anchor = event.button ? null : this.barAt(event);
			frame.setPointerCapture(event.pointerId);
		});
		frame.addEventListener("pointermove", (event) => {
			if (this.anchor !== null)
				this.mark(this.draggedTo(event));
		});
		frame.addEventListener("pointerup", (event) => {
			if (this.anchor !== null)
				change({call: this.call, lengths: this.draggedTo(event)});
			this.anchor = null;
		});
		// The keyboard's click has no position.
		frame.addEventListener("click", (event) => {
			const bar = [...frame.children].findIndex((one) => one === event.target);

			if (!event.detail && bar >= 0)
				change({call: this.call, lengths: `${startOfBar(this.first + bar)}-Infinity`});
		});
		moveByArrows(frame);
	}

	/** @param {MouseEvent} event */
	barAt({clientX}) {
		return this.first + Math.max([...this.frame.children].filter((bar) => bar.getBoundingClientRect().left <= clientX).length - 1, 0);
	}

	/** @param {MouseEvent} event */
	draggedTo(event) {
		const ends = [this.anchor ?? 0, this.barAt(event)];

		return `${startOfBar(Math.min(...ends))}-${startOfBar(Math.max(...ends) + 1)}`;
	}

	/** @param {string} lengths */
	mark(lengths) {
		const {from, to} = parseLengths(lengths);

		[...this.frame.children].forEach((bar, index) => {
			const start = startOfBar(this.first + index);

			bar.classList.toggle("chosen", Boolean(lengths) && start >= from && start < to);
		});
	}

	/** @param {string} name */
	draw(name) {
		const spread = data.calls.find((call) => call.name === name)?.spread ?? [];
		const bars = spread.map((one) => barOf(one.from_ns));
		const counts = new Array(bars[bars.length - 1] - bars[0] + 1).fill(0);

		this.call = name;
		this.first = bars[0];
		spread.forEach(({count}, index) => { counts[bars[index] - this.first] += count; });
		this.frame.replaceChildren(...counts.map((count, index) => {
			const bar = this.first + index, start = lengthText(startOfBar(bar));
			const made = element("button", "", index && bar % (2 * BARS_IN_OCTAVE) || index && index < BARS_IN_OCTAVE ? "" : start);

			made.title = `${figure(count)} calls from ${start} to ${lengthText(startOfBar(bar + 1))}`;
			// One slow call among a million must still show.
			made.style.setProperty("--height", `${100 * Math.log1p(count) / Math.log1p(Math.max(...counts))}%`);
			return made;
		}));
		setTabStop(this.frame, 0);
	}

	/** @param {View} view */
	show({call, lengths}) {
		const name = call || callNames[0], {from, to} = parseLengths(lengths);
		const count = (data.calls.find((one) => one.name === name)?.spread ?? [])
			.reduce((sum, one) => sum + (one.from_ns >= from && one.from_ns < to ? one.count : 0), 0);

		if (name !== this.call)
			this.draw(name);
		this.mark(lengths);
		byId("lengths").textContent = `${figure(count)} calls of ${name}` +
			(from ? ` from ${lengthText(from)}${Number.isFinite(to) ? ` to ${lengthText(to)}` : " on"}` : "; drag to choose some");
	}
}
