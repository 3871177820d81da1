// SPDX-License-Identifier: GPL-2.0-or-later
/* One function's wakers, holders, callers, callees and code. */
/* exported showDetails */

const WAKERS_SHOWN = 5;

/**
 * @param {Picked} waits
 * @param {number} id
 */
function wakerSections(waits, id) {
	const wakers = tallyWakers(waits, id), rest = wakers.slice(WAKERS_SHOWN);
	/** @param {typeof wakers} some */
	const sections = (some) => some.flatMap(({name, stack, amount}) => [
		element("h3", "waker", `${figure(amount)} ms, woken by ${name}`),
		element("ol", "stack", ...stack.map((caller) => element("li", "", data.functions[caller].name))),
	]);
	const summary = `${figure(rest.reduce((sum, {amount}) => sum + amount, 0))} ms, woken by ${rest.length} more` +
		(rest.length > PAGE_ROWS ? `, of which ${PAGE_ROWS} are listed` : "");

	return [...sections(wakers.slice(0, WAKERS_SHOWN)),
		...rest.length ? [element("details", "", element("summary", "", summary), ...sections(rest.slice(0, PAGE_ROWS)))] : []];
}

/**
 * @param {Picked} waits
 * @param {number} id
 * @param {(changes: Partial<View>) => void} change
 */
function holderSection(waits, id, change) {
	return titled("Held meanwhile by", tallyHolders(waits, id).slice(0, PAGE_ROWS).map(({id: holder, lock, amount}) =>
		element("tr", "holder", element("td", "number", figure(amount)), element("td", "image", lock),
			element("td", "name", button(data.functions[holder].name, () => change({event: "lock-holders", context: lock,
				command: "", zoom: "", invertedZoom: "", function: `${holder}`}))))));
}

/**
 * @typedef {object} Subject
 * @property {number} id
 * @property {string} within the box that all is of, or empty
 * @property {string} event
 * @property {Picked} picked
 * @property {Picked} waits those that the wakers and holders are of
 */

/**
 * @param {HTMLElement} section
 * @param {Subject} subject
 * @param {{link: (id: number) => Node, change: (changes: Partial<View>) => void}} page
 */
function showDetails(section, {id, within, event, picked, waits}, {link, change}) {
	const code = data.functions[id], {callers, callees} = tallyCalls(picked, id), hasIt = rowsWith((other) => other === id);
	const inclusive = picked.rows.reduce((sum, row) => sum + (hasIt(row) ? picked.amounts[row] : 0), 0);
	const hadFocus = section.contains(document.activeElement);
	/** @param {Map<number, number>} sums */
	const callRows = (sums) => [...sums].sort((a, b) => b[1] - a[1]).slice(0, PAGE_ROWS).map(([other, amount]) =>
		element("tr", "", element("td", "number", figure(amount)), element("td", "number", percent(amount, inclusive)),
			element("td", "name", link(other))));

	section.replaceChildren(element("h2", "", `${code.name} in ${code.image}${within && `, within ${within}`}`),
		...event === WALL_TIME ? wakerSections(waits, id) : [],
		...event === "lock-waiters" ? holderSection(waits, id, change) : [],
		...titled("Callers", callRows(callers)), ...titled("Callees", callRows(callees)),
		...data.sides || isOfTime(event) || isOfMemory(event) ? [] : codeSections(picked, id));
	for (const frame of section.querySelectorAll(".scroll")) {
		const hottest = frame.querySelector(".hottest");

		if (hottest instanceof HTMLElement)
			frame.scrollTop = hottest.offsetTop - frame.clientHeight / 2;
	}
	if (hadFocus)
		section.querySelector("button")?.focus();
}
