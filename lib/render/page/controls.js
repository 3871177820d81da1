// SPDX-License-Identifier: GPL-2.0-or-later
/* The header and the filters. The controls only show the view: they keep no state of their own. */
/* exported showHeader, showControls, listenToControls, findNames */

/**
 * Samples come first, then times, and of memory the kernel's own that is live.
 * @param {string} event
 */
const rankOf = (event) => isOfMemory(event) ? 2 + 2 * Number(!event.endsWith("kernel")) + Number(!event.startsWith("live")) :
	Number(isOfTime(event));
const eventNames = distinctNames(samples.event, "").sort((a, b) => rankOf(a) - rankOf(b));
/** Both sides of a comparison have one event, whatever each calls it. */
const offeredEvents = data.sides && !rankOf(eventNames[0]) ? [] : eventNames;
const SELECTS = /** @type {const} */ (["event", "context", "command", "cpu", "side", "call"]);
const CHECKBOXES = /** @type {const} */ (["irqs", "invert"]);

function showHeader() {
	const lines = data.header.trimEnd().split("\n").concat(data.filters ? [`Filters:  ${data.filters}`] : []);
	/** @param {string} line */
	const isWarning = (line) => /^ *warning: /.test(line);
	const legend = data.sides ? {grew: "grew (of a function: its own time)", shrank: "shrank", label: "within the noise"} :
		{kernel: "kernel", module: "modules and BPF", user: "user code"};
	const sources = [...new Set(data.listings.flatMap((listing) => listing.files))];

	document.title = byId("title").textContent = `${data.sides ? "Comparison" : "Profile"}${data.command && ": "}${data.command}`;
	document.body.classList.toggle("comparison", Boolean(data.sides));
	byId("header").textContent = lines.filter((line) => !isWarning(line)).join("\n");
	byId("warnings").append(...lines.filter(isWarning).map((line) => element("li", "", line.trim())));
	byId("legend").append(...Object.entries({...legend, "irqs-off": "interrupts off", match: "found", lit: "chosen"})
		.map(([colour, text]) => withSwatch(element("li", "", text), colour)));
	byId("time").hidden = !data.timeline;
	byId("calls").hidden = !callNames.length;
	offer("call", [["any time", ""], ...callNames.map((name) => [name, name])], 2);
	byId("sources").hidden = !sources.length;
	byId("sources").append(element("summary", "", `Source files quoted in this page: ${sources.length}`), sources.join("\n"));
	offer("event", offeredEvents.map((name) => [name, name]), 2);
	offer("side", data.sides ? [["after", ""], ["before", "before"]] : [], 2);
}

/**
 * @param {string} id
 * @param {string[][]} options each a text and a value
 * @param {number} least with fewer, there is nothing to choose
 */
function offer(id, options, least) {
	byId(id).replaceChildren(...options.map(([text, value]) => new Option(text, value)));
	/** @type {HTMLElement} */ (byId(id).parentElement).hidden = options.length < least;
}

/**
 * Waits have states or locks where the other events have contexts, and may be of fewer commands.
 * @param {string} event
 */
function offerFilters(event) {
	const contexts = distinctNames(samples.context, event, contextNames), hasIdle = contexts.includes("idle");
	/** @param {string[]} names */
	const named = (names) => names.map((name) => [name, name]);

	byId("context-title").textContent = event === WALL_TIME ? "State" : isOfTime(event) ? "Lock" :
		isOfMemory(event) ? "Cache" : "Context";
	offer("context", [...hasIdle ? [["not idle", ""], ["all", ANY_CONTEXT]] : [["all", ""]], ...named(contexts)], 3);
	offer("command", [["all", ""], ...named(distinctNames(samples.command, event))], 3);
	offer("cpu", [["all", ""], ...named(distinctNames(samples.cpu, event).sort((a, b) => Number(a) - Number(b)))], 3);
	/** @type {HTMLElement} */ (byId("irqs").parentElement).hidden = rankOf(event) > 0 || !hasIrqsOff.includes(true);
}

/**
 * Sets the controls, and returns the view without what they cannot show, such as a command that an
 * edited address names.
 * @param {View} wanted
 * @param {View | null} last
 * @returns {View}
 */
function showControls(wanted, last) {
	const view = {...wanted, event: offeredEvents.includes(wanted.event) ? wanted.event : offeredEvents[0] ?? ""};
	/** @param {string} id */
	const isHidden = (id) => Boolean(byId(id).closest("[hidden]"));

	if (view.event !== last?.event)
		offerFilters(view.event);
	for (const id of SELECTS) {
		byId(id).value = view[id];
		if (id !== "event" && (byId(id).value !== view[id] || !view[id] || isHidden(id)))
			byId(id).value = view[id] = "";
	}
	view.lengths = view.call && view.lengths;
	for (const id of CHECKBOXES) {
		byId(id).checked = Boolean(view[id]) && !isHidden(id);
		view[id] = byId(id).checked ? "1" : "";
	}
	for (const id of /** @type {const} */ (["from", "to"]))
		byId(id).value = view[id] = data.timeline && Number.isFinite(parseFloat(view[id])) ? `${parseFloat(view[id])}` : "";
	if (byId("search").value !== view.search)
		byId("search").value = view.search;
	setEnabled("clear", Object.keys(NO_FILTERS).some((name) => view[/** @type {keyof View} */ (name)]));
	setEnabled("reset", Boolean(view.zoom || view.invertedZoom));
	return view;
}

/** @param {(changes: Partial<View>) => void} change */
function listenToControls(change) {
	for (const id of [...SELECTS, "from", "to"])
		byId(id).addEventListener("change", () => change({[id]: byId(id).value, ...id === "call" && {lengths: ""},
			...id === "event" && {zoom: "", invertedZoom: "", function: ""}}));
	for (const id of CHECKBOXES)
		byId(id).addEventListener("change", () => change({[id]: byId(id).checked ? "1" : ""}));
	byId("search").addEventListener("input", () => change({search: byId("search").value}));
	byId("reset").addEventListener("click", () => change({zoom: "", invertedZoom: ""}));
	byId("clear").addEventListener("click", () => change(NO_FILTERS));
	// What gets the focus is scrolled to below the bar, which stays at the top.
	new ResizeObserver(([{target}]) => {
		document.documentElement.style.scrollPaddingTop = `${target.clientHeight}px`;
	}).observe(/** @type {Element} */ (document.querySelector("nav")));
	document.addEventListener("keydown", (event) => {
		if (event.key === "/" && event.target !== byId("search")) {
			event.preventDefault();
			byId("search").focus();
		}
	});
}

/**
 * Which names a search finds. Names have brackets and dots, so the text is a regular expression
 * only if no name holds it as it stands.
 * @param {string} search
 * @param {string[]} names
 */
function findNames(search, names) {
	const text = search.trim().toLowerCase();
	const found = names.map((name) => text !== "" && name.toLowerCase().includes(text));

	try {
		const pattern = new RegExp(search.trim(), "i");

		return !text || found.includes(true) ? found : names.map((name) => pattern.test(name));
	} catch {
		// A pattern that is still being typed.
		return found;
	}
}
