// SPDX-License-Identifier: GPL-2.0-or-later
/* One function's wakers, callers, callees and code. */
/* exported showDetails */

const WAKERS_SHOWN = 5, CONTEXT_LINES = 3;

/** @typedef {Line & {samples: number}} CountedLine */

/**
 * @param {string} title
 * @param {HTMLElement[]} rows
 */
function titled(title, rows) {
	const frame = moveByArrows(element("div", "scroll", element("table", "", ...rows)));

	// The keyboard has to reach a listing to scroll it.
	if (!frame.querySelector("button"))
		frame.tabIndex = 0;
	return rows.length ? [element("h3", "", title), frame] : [];
}

/**
 * An instruction that begins another source line has that line above it.
 * @param {CountedLine[]} lines
 * @param {Line[]} source
 */
function heatRows(lines, source) {
	const most = lines.reduce((largest, line) => Math.max(largest, line.samples), 1);
	const texts = new Map(source.map(({place, text}) => [place, text.trim()]));

	return lines.flatMap(({place, text, samples, line}, index) => {
		const row = element("tr", samples ? "hot" : "", element("td", "number", samples ? figure(samples) : ""),
			element("td", "number", place), element("td", "", text));

		row.style.setProperty("--heat", String(0.08 + 0.42 * samples / most));
		row.classList.toggle("hottest", samples === most);
		if (!line || line === lines[index - 1]?.line)
			return [row];
		return [element("tr", "origin", element("td", ""),
			Object.assign(element("td", "", `${line}  ${texts.get(line) ?? ""}`), {colSpan: 2})), row];
	});
}

/**
 * A listing with one event's samples, and for an inlined function only with those that are its own.
 * @param {Listing} listing
 * @param {string} event
 * @param {string | undefined} inlined
 */
function countListing(listing, event, inlined) {
	const column = listing.events.length > 1 ? listing.events.indexOf(event) : 0;
	const assembly = listing.assembly.map((line) =>
		({...line, samples: inlined === undefined || line.inlined?.includes(inlined) ? line.counts[column] ?? 0 : 0}));
	/** @type {Map<string | undefined, number>} */
	const sums = new Map();

	for (const {line, samples} of assembly)
		sums.set(line, (sums.get(line) ?? 0) + samples);
	const source = listing.source.map((line) => ({...line, samples: sums.get(line.place) ?? 0})).filter((_, at, all) =>
		all.slice(Math.max(at - CONTEXT_LINES, 0), at + CONTEXT_LINES + 1).some(({samples}) => samples));

	return {listing, source, assembly, total: assembly.reduce((sum, {samples}) => sum + samples, 0)};
}

/**
 * An inlined function is shown in the function in which it has most samples.
 * @param {Code} code
 * @param {string} event
 */
function codeSections({name, image, inlined}, event) {
	const [hottest] = data.listings.filter((one) => one.image === image && (inlined !== undefined || one.symbol === name))
		.map((listing) => countListing(listing, event, inlined)).sort((a, b) => b.total - a.total);

	if (!hottest?.total)
		return [element("p", "", "Code is included for the hottest functions whose files were found.")];
	const about = `${inlined === undefined ? "" : ` as inlined in ${hottest.listing.symbol}`}, with the ` +
		`${hottest.listing.events.length > 1 ? `${event} ` : ""}samples of the whole report`;

	return [...titled(`Source${about}`, heatRows(hottest.source, [])),
		...titled(`Assembly${about}`, heatRows(hottest.assembly, hottest.listing.source))];
}

/**
 * @param {Picked} waits
 * @param {number} id
 */
function wakerSections(waits, id) {
	return tallyWakers(waits, id).slice(0, WAKERS_SHOWN).flatMap(({name, stack, amount}) => [
		element("h3", "waker", `${figure(amount)} ms, woken by ${name}`),
		element("ol", "stack", ...stack.map((caller) => element("li", "", data.functions[caller].name))),
	]);
}

/**
 * @param {HTMLElement} section
 * @param {{id: number, inclusive: number, event: string, picked: Picked, waits: Picked}} subject
 * @param {(id: number) => Node} link
 */
function showDetails(section, {id, inclusive, event, picked, waits}, link) {
	const code = data.functions[id], {callers, callees} = tallyCalls(picked, id);
	const hadFocus = section.contains(document.activeElement);
	/** @param {Map<number, number>} sums */
	const callRows = (sums) => [...sums].sort((a, b) => b[1] - a[1]).slice(0, PAGE_ROWS).map(([other, amount]) =>
		element("tr", "", element("td", "number", figure(amount)), element("td", "number", percent(amount, inclusive)),
			element("td", "name", link(other))));

	section.replaceChildren(element("h2", "", `${code.name} in ${code.image}`),
		...event === WALL_TIME ? wakerSections(waits, id) : [],
		...titled("Callers", callRows(callers)), ...titled("Callees", callRows(callees)),
		...data.changes || isOfTime(event) || isOfMemory(event) ? [] : codeSections(code, event));
	for (const frame of section.querySelectorAll(".scroll")) {
		const hottest = frame.querySelector(".hottest");

		if (hottest instanceof HTMLElement)
			frame.scrollTop = hottest.offsetTop - frame.clientHeight / 2;
	}
	if (hadFocus)
		section.querySelector("button")?.focus();
}
