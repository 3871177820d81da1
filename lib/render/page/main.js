// SPDX-License-Identifier: GPL-2.0-or-later
/* Draws the page from the view in its address. Every control changes that view, and nothing else. */

const NOTHING = {rows: /** @type {number[]} */ ([]), amounts: samples.amount};
/** What has been worked out from the view. */
const state = {
	/** @type {View | null} */
	view: null,
	/** The rows that pass the filters, and those that pass all but the CPU's. */
	rows: NOTHING.rows,
	stripRows: NOTHING.rows,
	/** @type {Picked} */
	picked: NOTHING,
	tally: tallyFunctions(NOTHING),
	changes: tallyChanges([]),
	root: buildTree(NOTHING, false, ""),
	matches: findFunctions(""),
	hasMatch: rowsWith(() => false),
	/** The function that was chosen in a table, or -1. */
	lit: -1,
	hasLit: rowsWith(() => false),
	summary: "",
};

const currentView = () => state.view ?? viewInAddress();
const unit = () => isOfTime(currentView().event) ? "ms" : isOfMemory(currentView().event) ? "bytes" : data.unit;

/** @param {Partial<View>} changes */
function change(changes) {
	const isTyping = Boolean(changes.search && currentView().search);

	writeAddress({...viewInAddress(), ...changes}, !isTyping);
	render();
}

/** @param {Box | null} box */
function zoomTo(box) {
	change(box ? {[currentView().invert ? "invertedZoom" : "zoom"]: box.path, function: ""} :
		{zoom: "", invertedZoom: "", function: ""});
}

/** @param {number} id */
function colourOfFunction(id) {
	return data.changes ? ["shrank", "label", "grew"][(state.changes.get(id)?.direction ?? 0) + 1] : data.functions[id].kind;
}

/** @param {Box} box */
function colourOfBox({key}) {
	return key < 0 ? "label" : key === state.lit ? "lit" : state.matches[key] ? "match" : colourOfFunction(key);
}

/** @param {Box} box */
function colourWithin({rows}) {
	return state.lit >= 0 && rows.some(state.hasLit) ? "lit" : currentView().search && rows.some(state.hasMatch) ? "match" : "";
}

/** @param {Change} figures */
function describeChange({change: amount, margin}) {
	return `${signed(figure(amount))} \u00b1 ${figure(margin)} ${unit()}`;
}

/** @param {Box} box */
function describeBox({key, name, amount, irqsOff}) {
	const own = key < 0 ? undefined : state.changes.get(key);

	return `${name}${key < 0 ? "" : ` (${data.functions[key].image})`}\n` +
		`${figure(amount)} ${unit()}, ${percent(amount, state.tally.total)}` +
		(irqsOff ? `\ninterrupts off for ${percent(irqsOff, amount)} of that` : "") +
		(own ? `\nits own time, from all callers: ${describeChange(own)}` : "");
}

/** @param {number} id */
function link(id) {
	return withSwatch(button(data.functions[id].name, () => change({function: `${id}`})), colourOfFunction(id));
}

/**
 * @param {View} view
 * @returns {Period | null}
 */
function chosenTime({from, to}) {
	return from || to ? {from: from ? Number(from) : wholeTime.from, to: to ? Number(to) : wholeTime.to} : null;
}

/** @param {View} view */
function showStrips(view) {
	const [from, to] = view.magnify.split("-").map(Number), isMagnified = to - from >= MICROSECOND && Number.isFinite(to);

	strips.show({rows: state.stripRows, event: view.event, shown: isMagnified ? {from, to} : wholeTime,
		chosen: chosenTime(view)});
	byId("magnify").disabled = !chosenTime(view);
	byId("whole").disabled = !isMagnified && !chosenTime(view);
}

/** @param {View} view */
function pick(view) {
	const period = chosenTime(view);
	const amounts = view.call ? amountsDuring(view, period) : period ? amountsWithin(period) : samples.amount;
	const side = data.changes && !view.side ? 1 : 0;

	state.picked = {rows: state.rows.filter((row) => samples.side[row] === side && amounts[row] > 0), amounts};
	state.tally = tallyFunctions(state.picked);
	state.changes = tallyChanges(data.changes ? state.rows : []);
}

/**
 * A zoom that was made the other way up still holds: the graph has only the samples of that box.
 * @param {View} view
 */
function growTree(view) {
	const inverted = Boolean(view.invert), path = inverted ? view.zoom : view.invertedZoom;
	const box = path ? buildTree(state.picked, !inverted, "").follow(path) : null;

	state.root = box?.parent ? buildTree({...state.picked, rows: box.rows}, inverted, `all through ${box.name}`) :
		buildTree(state.picked, inverted, "all");
}

/** @param {View} view */
function showTable(view) {
	const {picked: {rows, amounts}, tally, changes} = state, total = changes.get(TOTAL), isSearching = view.search.trim() !== "";
	const found = rows.reduce((sum, row) => sum + (state.hasMatch(row) ? amounts[row] : 0), 0);

	state.summary = `${figure(tally.total)} ${unit()}` + (data.changes && total ? `; changed by ${describeChange(total)}` : "") +
		(isSearching ? `; ${percent(found, tally.total)} found` : "");
	table.show(data.changes ? comparisonColumns(changes, link) : profileColumns(tally, link),
		[...data.functions.keys()].filter((id) => (data.changes ? changes.has(id) : tally.inclusive[id]) &&
			(!isSearching || state.matches[id])), view.sort);
}

/** @param {View} view */
function showChosen({event}) {
	const {picked, lit} = state, {zoomed} = flame;
	const id = lit >= 0 ? lit : zoomed.key >= 0 ? zoomed.key : table.ids[0] ?? -1;

	table.mark(id);
	if (id < 0)
		byId("details").replaceChildren(element("p", "", "No function passes the filters."));
	else
		showDetails(byId("details"), {id, inclusive: state.tally.inclusive[id], event, picked,
			waits: id === zoomed.key ? {...picked, rows: zoomed.rows} : picked}, link);
}

/** Works out again what depends on the parts of the view that have changed. */
function render() {
	const last = state.view, view = showControls(viewInAddress(), last);
	/** @param {(keyof View)[]} names */
	const differ = (...names) => names.some((name) => view[name] !== last?.[name]);
	const hasNewRows = differ("event", "context", "irqs", "command"), hasNewPick = hasNewRows || differ("cpu", "side", "from", "to", "call", "lengths");

	state.view = view;
	if (hasNewRows && data.timeline)
		state.stripRows = selectRows({...view, cpu: "", context: view.context || ANY_CONTEXT});
	if (data.timeline)
		showStrips(view);
	if (callNames.length)
		histogram.show(view);
	if (hasNewRows || differ("cpu"))
		state.rows = selectRows(view);
	if (hasNewPick)
		pick(view);
	if (hasNewPick || differ("invert", view.invert ? "zoom" : "invertedZoom"))
		growTree(view);
	if (differ("search")) {
		state.matches = findFunctions(view.search);
		state.hasMatch = rowsWith((id) => state.matches[id]);
	}
	if (differ("function")) {
		state.lit = data.functions[parseInt(view.function)] ? parseInt(view.function) : -1;
		state.hasLit = rowsWith((id) => id === state.lit);
	}
	if (hasNewPick || differ("search", "sort"))
		showTable(view);
	byId("selection").textContent = state.summary;
	flame.show(state.root.follow(view.invert ? view.invertedZoom : view.zoom));
	showChosen(view);
}

/**
 * Zooms to the next of the boxes that the search has found, the widest first.
 * @param {number} step
 */
function stepThroughMatches(step) {
	const boxes = state.root.boxesOf(state.matches, state.hasMatch).sort((a, b) => b.amount - a.amount);
	const at = boxes.indexOf(flame.zoomed), next = (Math.max(at, step < 0 ? 0 : -1) + step + boxes.length) % boxes.length;

	if (!boxes.length)
		return;
	zoomTo(boxes[next]);
	byId("selection").textContent = `${state.summary}; match ${next + 1} of ${boxes.length}`;
}

/** @param {string} id */
const canvasById = (id) => /** @type {HTMLCanvasElement} */ (document.getElementById(id));
const table = new FunctionTable(byId("functions"), byId("more"), (sort) => change({sort}));
const flame = new Flame(canvasById("flame"), state.root, {colour: colourOfBox, colourWithin, describe: describeBox, zoom: zoomTo});
const strips = new Strips(canvasById("strips"), (period, cpu) =>
	change({from: period?.from.toFixed(6) ?? "", to: period?.to.toFixed(6) ?? "", ...cpu && {cpu}}));
const histogram = new Histogram(byId("histogram"), change);

showHeader();
listenToControls(change);
byId("magnify").addEventListener("click", () => change({magnify: Object.values(chosenTime(currentView()) ?? {}).join("-")}));
byId("whole").addEventListener("click", () => change({from: "", to: "", magnify: ""}));
byId("search").addEventListener("keydown", (event) => event.key === "Enter" && stepThroughMatches(event.shiftKey ? -1 : 1));
for (const name of ["popstate", "hashchange"])
	addEventListener(name, render);
render();
