// SPDX-License-Identifier: GPL-2.0-or-later
/* The table of functions, and the details of one. All text goes in as text nodes. */
/* exported FunctionTable, showDetails */

const PAGE_ROWS = 200;

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {(id: number) => number | string} value to sort by
 * @property {(id: number) => Node | string} cell
 * @property {boolean} [isText]
 */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
function element(tag, className, ...children) {
	const made = document.createElement(tag);

	made.className = className;
	made.append(...children);
	return made;
}

/**
 * @param {number} part
 * @param {number} whole
 */
function percent(part, whole) {
	return `${(whole ? 100 * part / whole : 0).toFixed(2)}%`;
}

const wholeNumbers = new Intl.NumberFormat("en", {maximumFractionDigits: 0});
const smallNumbers = new Intl.NumberFormat("en", {maximumSignificantDigits: 4});

/** @param {number} amount */
function figure(amount) {
	return (Math.abs(amount) < 1000 ? smallNumbers : wholeNumbers).format(amount);
}

/**
 * @template {HTMLElement} Item
 * @param {Item} item
 * @param {string} colour
 */
function withSwatch(item, colour) {
	item.classList.add("swatch");
	item.style.setProperty("--swatch", `var(--${colour})`);
	return item;
}

/**
 * @param {number} id
 * @param {(id: number) => void} choose
 */
function functionButton(id, choose) {
	const button = withSwatch(element("button", "", data.functions[id].name), data.functions[id].kind);

	button.addEventListener("click", () => choose(id));
	return button;
}

class FunctionTable {
	/**
	 * @param {HTMLElement} table
	 * @param {HTMLElement} more
	 * @param {Column[]} columns
	 */
	constructor(table, more, columns) {
		this.more = more;
		this.columns = columns;
		this.sortedBy = 0;
		this.descending = true;
		this.limit = PAGE_ROWS;
		/** @type {number[]} */
		this.ids = [];
		this.chosen = -1;
		this.titles = columns.map((column, index) => {
			const button = element("button", "", column.title);

			button.addEventListener("click", () => {
				this.descending = index === this.sortedBy ? !this.descending : !column.isText;
				this.sortedBy = index;
				this.show(this.ids);
			});
			return element("th", column.isText ? "" : "number", button);
		});
		this.body = element("tbody", "");
		table.append(element("thead", "", element("tr", "", ...this.titles)), this.body);
		more.addEventListener("click", () => {
			this.limit += PAGE_ROWS;
			this.show(this.ids);
		});
	}

	/** @param {number[]} ids */
	show(ids) {
		const {value} = this.columns[this.sortedBy], order = this.descending ? -1 : 1;

		this.ids = ids.sort((a, b) => value(a) === value(b) ? a - b : value(a) < value(b) ? -order : order);
		this.titles.forEach((title, index) => title.setAttribute("aria-sort",
			index !== this.sortedBy ? "none" : this.descending ? "descending" : "ascending"));
		this.body.replaceChildren(...ids.slice(0, this.limit).map((id) => element("tr", "",
			...this.columns.map((column) => element("td", column.isText ? "" : "number", column.cell(id))))));
		this.more.hidden = ids.length <= this.limit;
		this.mark(this.chosen);
	}

	/** @param {number} id */
	mark(id) {
		this.chosen = id;
		[...this.body.rows].forEach((row, index) => row.classList.toggle("chosen", this.ids[index] === id));
	}
}

/**
 * @param {string} title
 * @param {HTMLElement[]} rows
 */
function titled(title, rows) {
	return rows.length ? [element("h3", "", title), element("div", "scroll", element("table", "", ...rows))] : [];
}

/** @param {Line[]} lines */
function heatRows(lines) {
	const most = lines.reduce((largest, line) => Math.max(largest, line.samples), 1);

	return lines.map(({place, text, samples}) => {
		const row = element("tr", samples ? "hot" : "", element("td", "number", samples ? figure(samples) : ""),
			element("td", "number", place), element("td", "", text));

		row.style.setProperty("--heat", String(0.08 + 0.42 * samples / most));
		return row;
	});
}

/**
 * @param {HTMLElement} section
 * @param {number[]} rows
 * @param {number} id
 * @param {number} inclusive
 * @param {(id: number) => void} choose
 */
function showDetails(section, rows, id, inclusive, choose) {
	const {name, image} = data.functions[id], {callers, callees} = tallyCalls(rows, id);
	const listing = data.listings.find((one) => one.symbol === name && one.image === image);
	/** @param {Map<number, number>} sums */
	const callRows = (sums) => [...sums].sort((a, b) => b[1] - a[1]).slice(0, PAGE_ROWS).map(([other, amount]) =>
		element("tr", "", element("td", "number", figure(amount)), element("td", "number", percent(amount, inclusive)),
			element("td", "", functionButton(other, choose))));

	section.replaceChildren(element("h2", "", `${name} in ${image}`),
		...titled("Callers", callRows(callers)), ...titled("Callees", callRows(callees)),
		...titled("Source, with the samples of the whole report", heatRows(listing?.source ?? [])),
		...titled("Assembly, with the samples of the whole report", heatRows(listing?.assembly ?? [])));
	if (!listing && !data.changes)
		section.append(element("p", "", "Code is included for the hottest functions whose files were found."));
}
