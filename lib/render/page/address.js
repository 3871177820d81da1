// SPDX-License-Identifier: GPL-2.0-or-later
/* All that the reader has chosen stands in the page's address, so it can be sent, and Back undoes it. */
/* exported ANY_CONTEXT, NO_FILTERS, viewInAddress, writeAddress */

/** Every field is empty by default. With "stall", the CPU was chosen along with the period, and goes with it. */
const NO_FILTERS = {context: "", irqs: "", command: "", cpu: "", from: "", to: "", magnify: "", search: "",
	call: "", lengths: "", zoom: "", invertedZoom: "", function: "", stall: ""};
const DEFAULT_VIEW = {event: "", side: "", invert: "", sort: "", ...NO_FILTERS};
/** By default, the context is any but idle. */
const ANY_CONTEXT = "*";

/** @typedef {typeof DEFAULT_VIEW} View */

/** @returns {View} */
function viewInAddress() {
	const given = [...new URLSearchParams(location.hash.slice(1))];

	return {...DEFAULT_VIEW, ...Object.fromEntries(given.filter(([name]) => Object.keys(DEFAULT_VIEW).includes(name)))};
}

/**
 * @param {View} view
 * @param {boolean} isStep whether Back is to return to the view before it
 */
function writeAddress(view, isStep) {
	const fields = new URLSearchParams(Object.entries(view).filter(([, value]) => value)).toString();

	if (fields !== location.hash.slice(1))
		history[isStep ? "pushState" : "replaceState"](null, "", `#${fields}`);
}
