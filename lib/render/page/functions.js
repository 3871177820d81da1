// SPDX-License-Identifier: GPL-2.0-or-later
/* The table of functions. */
/* exported FunctionTable, profileColumns, comparisonColumns */

const PAGE_ROWS = 200;

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {string} className "number" sorts the largest first
 * @property {(id: number) => number | string} value to sort by
 * @property {(id: number) => Node | string} cell
 */

/**
 * @param {string} title
 * @param {(id: number) => number} value
 * @param {(value: number) => string} format
 * @returns {Column}
 */
function numberColumn(title, value, format = figure) {
	return {title, className: "number", value, cell: (id) => format(value(id))};
}

/**
 * @param {(id: number) => Node} link
 * @returns {Column[]}
 */
function nameColumns(link) {
	return [
		{title: "function", className: "name", value: (id) => data.functions[id].name, cell: link},
		{title: "image", className: "image", value: (id) => data.functions[id].image, cell: (id) => data.functions[id].image},
	];
}

/**
 * @param {ReturnType<typeof tallyFunctions>} tally
 * @param {(id: number) => Node} link
 */
function profileColumns({own, inclusive, total}, link) {
	/** @param {number} value */
	const share = (value) => percent(value, total);

	return [numberColumn("own", (id) => own[id]), numberColumn("%", (id) => own[id], share),
		numberColumn("inclusive", (id) => inclusive[id], share), ...nameColumns(link)];
}

/**
 * The first column sorts the changes beyond noise first, and then by size.
 * @param {Map<number, Change>} changes
 * @param {(id: number) => Node} link
 * @returns {Column[]}
 */
function comparisonColumns(changes, link) {
	/** @param {number} id */
	const of = (id) => /** @type {Change} */ (changes.get(id));

	return [
		{
			title: "verdict", className: "number",
			value: (id) => Math.abs(of(id).change) + (of(id).direction ? of(TOTAL).before + of(TOTAL).after : 0),
			cell: (id) => VERDICTS[of(id).direction + 1],
		},
		numberColumn("before", (id) => of(id).before), numberColumn("after", (id) => of(id).after),
		numberColumn("change", (id) => of(id).change, (value) => signed(figure(value))),
		numberColumn("\u00b1", (id) => of(id).margin),
		numberColumn("%", (id) => of(id).change / of(id).before || 0,
			(value) => value === Infinity ? "new" : signed(`${(100 * value).toFixed(1)}%`)),
		...nameColumns(link),
	];
}

class FunctionTable {
	/**
	 * @param {HTMLElement} table
	 * @param {HTMLElement} more
	 * @param {(sort: string) => void} sortBy a column's number, with "r" after it for the reverse
	 */
	constructor(table, more, sortBy) {
		this.more = more;
		this.sortBy = sortBy;
		this.limit = PAGE_ROWS;
		/** @type {Column[]} */
		this.columns = [];
		/** @type {number[]} */
		this.ids = [];
		this.chosen = -1;
		this.sort = "";
		this.titles = moveByArrows(element("tr", ""));
		this.body = moveByArrows(element("tbody", ""));
		table.append(element("thead", "", this.titles), this.body);
		more.addEventListener("click", () => {
			this.limit += PAGE_ROWS;
			this.fill();
		});
	}

	/**
	 * @param {Column[]} columns with the same titles each time
	 * @param {number[]} ids
	 * @param {string} sort
	 */
	show(columns, ids, sort) {
		const sortedBy = columns[parseInt(sort)] ? parseInt(sort) : 0, {value, className} = columns[sortedBy];
		const order = (className === "number") === sort.endsWith("r") ? 1 : -1;

		if (!this.columns.length)
			this.titles.append(...columns.map((column, index) => element("th", column.className,
				button(column.title, () => this.sortBy(this.sort === `${index}` ? `${index}r` : `${index}`)))));
		this.columns = columns;
		this.sort = sort || "0";
		this.ids = ids.sort((a, b) => value(a) === value(b) ? a - b : value(a) < value(b) ? -order : order);
		[...this.titles.cells].forEach((title, index) => title.setAttribute("aria-sort",
			index !== sortedBy ? "none" : order < 0 ? "descending" : "ascending"));
		setTabStop(this.titles, sortedBy);
		this.limit = PAGE_ROWS;
		this.fill();
		this.body.closest(".scroll")?.scrollTo(0, 0);
	}

	fill() {
		this.body.replaceChildren(...this.ids.slice(0, this.limit).map((id) => element("tr", "",
			...this.columns.map((column) => element("td", column.className, column.cell(id))))));
		this.more.hidden = this.ids.length <= this.limit;
		this.mark(this.chosen);
	}

	/** @param {number} id */
	mark(id) {
		const index = this.ids.indexOf(id);

		this.chosen = id;
		[...this.body.rows].forEach((row, at) => row.classList.toggle("chosen", at === index));
		setTabStop(this.body, this.body.rows[index] ? index : 0);
	}
}
