// SPDX-License-Identifier: GPL-2.0-or-later
/* The list of stalls, longest first. */
/* exported showStalls, chosenBy */

/**
 * The part of the view that choosing a stall sets.
 * @param {Stall} stall
 */
function chosenBy({start, duration, not_running: pause, cpu}) {
	return {from: start.toFixed(6), to: (start + duration + pause).toFixed(6), cpu: `${cpu}`, stall: "1"};
}

/** @param {(changes: Partial<View>) => void} change */
function showStalls(change) {
	const stalls = data.timeline?.stalls ?? [];
	const rows = stalls.slice(0, PAGE_ROWS).map((stall) => element("tr", "",
		...[`${figure(stall.duration * 1000)} ms`, `at ${stall.start.toFixed(3)} s`, `CPU ${stall.cpu}`]
			.map((text) => element("td", "number", text)),
		element("td", "", stall.irqs_off ? "interrupts off" : "no scheduling"), element("td", "image", stall.command),
		element("td", "name", button(stall.symbol, () => change({...chosenBy(stall), event: ""})))));

	byId("stalls").hidden = !stalls.length;
	byId("stalls").append(element("summary", "", `Stalls: ${stalls.length}` +
		(stalls.length > rows.length ? `, of which the ${rows.length} longest are listed` : "")), ...titled("", rows).slice(1));
}
