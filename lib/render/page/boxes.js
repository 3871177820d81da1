// SPDX-License-Identifier: GPL-2.0-or-later
/* The tree that the flame graph draws. */
/* exported buildTree, showsContext */

/** A box's children are found only once it is wide enough to show. */
class Box {
	/**
	 * @param {Box | null} parent
	 * @param {number} key a function, or the complement of a label
	 * @param {string} name
	 * @param {{amounts: Float64Array, keyAt: (row: number, depth: number) => number}} tree
	 *	keyAt gives NaN past the end of a stack
	 */
	constructor(parent, key, name, tree) {
		this.parent = parent;
		/** @type {number} */
		this.depth = parent ? parent.depth + 1 : 0;
		this.key = key;
		this.name = name;
		this.tree = tree;
		this.amount = 0;
		this.irqsOff = 0;
		/** @type {number[]} */
		this.rows = [];
		/** @type {Box[] | null} */
		this.found = null;
	}

	/** @param {number} row */
	add(row) {
		this.rows.push(row);
		this.amount += this.tree.amounts[row];
		this.irqsOff += hasIrqsOff[samples.context[row]] ? this.tree.amounts[row] : 0;
	}

	/** @returns {Box[]} */
	get children() {
		if (this.found)
			return this.found;
		/** @type {Map<number, Box>} */
		const boxes = new Map();

		for (const row of this.rows) {
			const key = this.tree.keyAt(row, this.depth);

			if (Number.isNaN(key))
				continue;
			if (!boxes.has(key))
				boxes.set(key, new Box(this, key, key < 0 ? data.labels[~key] : data.functions[key].name, this.tree));
			boxes.get(key)?.add(row);
		}
		this.found = [...boxes.values()].sort((a, b) => a.name < b.name ? -1 : 1);
		return this.found;
	}

	/**
	 * The keys from the root down to here, as they stand in the page's address.
	 * @returns {string}
	 */
	get path() {
		return !this.parent ? "" : this.parent.parent ? `${this.parent.path}.${this.key}` : `${this.key}`;
	}

	/**
	 * Follows a path for as far as it exists.
	 * @param {string} path
	 */
	follow(path) {
		/** @type {Box} */
		let box = this;

		for (const key of path ? path.split(".") : []) {
			const child = box.children.find((one) => one.key === Number(key));

			if (!child)
				break;
			box = child;
		}
		return box;
	}

	/**
	 * The outermost boxes with some keys.
	 * @param {(key: number) => boolean} isWanted
	 * @param {(row: number) => boolean} hasWanted
	 * @returns {Box[]}
	 */
	boxesOf(isWanted, hasWanted) {
		if (this.parent && isWanted(this.key))
			return [this];
		return this.rows.some(hasWanted) ? this.children.flatMap((box) => box.boxesOf(isWanted, hasWanted)) : [];
	}
}

const frameDepths = new Uint16Array(data.frames.length / 2);

frameDepths.forEach((_, frame) => {
	frameDepths[frame] = 1 + (frameDepths[data.frames[2 * frame]] ?? 0);
});

const showsContext = data.labels.map((event) => isOfTime(event) || isOfMemory(event));

/**
 * From the command, through a state, a lock or a cache, to the sampled function; or the other way.
 * @param {Picked} picked
 * @param {boolean} inverted
 * @param {string} name of the root
 */
function buildTree({rows, amounts}, inverted, name) {
	/** @type {(row: number, depth: number) => number} */
	const keyAt = (row, depth) => {
		let frame = samples.frame[row];
		const length = frameDepths[frame] ?? 0, last = length + Number(showsContext[samples.event[row]]);
		let steps = inverted ? depth : last - depth;

		if (depth > last)
			return NaN;
		if (steps >= length)
			return ~(steps === last ? samples.command : samples.context)[row];
		while (steps--)
			frame = data.frames[2 * frame];
		return data.frames[2 * frame + 1];
	};
	const root = new Box(null, -1, name, {amounts, keyAt});

	rows.forEach((row) => root.add(row));
	return root;
}
