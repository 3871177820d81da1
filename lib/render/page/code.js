// SPDX-License-Identifier: GPL-2.0-or-later
/* A function's source and assembly, with the samples that pass the page's filters. */
/* exported codeSections */

const CONTEXT_LINES = 3;

/** @typedef {Line & {samples: number}} CountedLine */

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
 * For each function that has the code of another, or its own, the amounts by offset.
 * @param {Picked} picked
 * @param {number} id
 */
function amountsByHost({rows, amounts}, id) {
	/** @type {Map<number, Map<number, number>>} */
	const hosts = new Map();

	for (const row of rows) {
		let frame = samples.frame[row], isOwn = data.frames[2 * frame + 1] === id;

		while (data.functions[data.frames[2 * frame + 1]]?.inlined) {
			frame = data.frames[2 * frame];
			isOwn ||= data.frames[2 * frame + 1] === id;
		}
		if (!isOwn)
			continue;
		const host = data.frames[2 * frame + 1], sums = hosts.get(host) ?? new Map(), offset = data.offsets[row];

		hosts.set(host, sums.set(offset, (sums.get(offset) ?? 0) + amounts[row]));
	}
	return hosts;
}

/**
 * The kernel patches its code, so a sample may lie within what a file has as one instruction.
 * @param {Listing} listing
 * @param {Map<number, number>} amounts by offset
 */
function countListing(listing, amounts) {
	const assembly = listing.assembly.map((line) => ({...line, samples: 0}));
	const offsets = assembly.map(({place}) => Number(BigInt(`0x${place}`) - BigInt(`0x${assembly[0].place}`)));
	/** @type {Map<string | undefined, number>} */
	const sums = new Map();
	let index = 0;

	for (const [offset, amount] of [...amounts].sort((a, b) => a[0] - b[0])) {
		while (offsets[index + 1] <= offset)
			index++;
		assembly[index].samples += amount;
		sums.set(assembly[index].line, (sums.get(assembly[index].line) ?? 0) + amount);
	}
	const source = listing.source.map((line) => ({...line, samples: sums.get(line.place) ?? 0})).filter((_, at, all) =>
		all.slice(Math.max(at - CONTEXT_LINES, 0), at + CONTEXT_LINES + 1).some(({samples}) => samples));

	return {listing, source, assembly, total: assembly.reduce((sum, {samples}) => sum + samples, 0)};
}

/**
 * An inlined function is shown in the function in which it has most samples.
 * @param {Picked} picked
 * @param {number} id
 */
function codeSections(picked, id) {
	const hosts = amountsByHost(picked, id);
	const [hottest] = [...hosts].flatMap(([host, amounts]) => {
		const {name, image, start} = data.functions[host];

		return data.listings.filter((one) => one.image === image && one.symbol === name && one.start === start)
			.map((listing) => countListing(listing, amounts));
	}).sort((a, b) => b.total - a.total);

	if (!hottest)
		return [element("p", "", hosts.size ? "Code is included for the hottest functions, where it was found." :
			"None of its own samples passes the filters.")];
	const about = data.functions[id].inlined ? ` as inlined in ${hottest.listing.symbol}` : "";

	return [...titled(`Source${about}`, heatRows(hottest.source, [])),
		...titled(`Assembly${about}`, heatRows(hottest.assembly, hottest.listing.source))];
}
