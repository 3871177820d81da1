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
	/** @type {(key: number) => boolean} of a box */
	matches: () => false,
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
	const endsStall = currentView().stall && ["from", "to", "cpu"].some((name) => name in changes);

	writeAddress({...viewInAddress(), ...endsStall && {cpu: "", stall: ""}, ...changes}, !isTyping);
	render();
}

/** @param {Box | null} box */
function zoomTo(box) {
	change(box ? {[currentView().invert ? "invertedZoom" : "zoom"]: box.path, function: ""} :
		{zoom: "", invertedZoom: "", function: ""});
}

/** @param {Change | undefined} figures */
const colourOfChange = (figures) => ["shrank", "label", "grew"][(figures?.direction ?? 0) + 1];

/** @param {number} id */
function colourOfFunction(id) {
	return data.sides ? colourOfChange(state.changes.get(id)) : data.functions[id].kind;
}

/** @param {Box} box */
function changeOfBox({key, name, parent}) {
	return parent ? state.changes.get(key) : name === "all" ? state.changes.get(TOTAL) : undefined;
}

/** @param {Box} box */
function colourOfBox(box) {
	if (box.key >= 0 && box.key === state.lit)
		return "lit";
	return box.parent && state.matches(box.key) ? "match" : box.key < 0 ? colourOfChange(changeOfBox(box)) : colourOfFunction(box.key);
}

/** @param {Box} box */
function colourWithin({rows}) {
	return state.lit >= 0 && rows.some(state.hasLit) ? "lit" : currentView().search && rows.some(state.hasMatch) ? "match" : "";
}

/** @param {Change} figures */
function describeChange({change: amount, margin, direction}) {
	return `${signed(figure(amount))} \u00b1 ${figure(margin)} ${unit()}, ${VERDICTS[direction + 1] || "within the noise"}`;
}

/** @param {Box} box */
function describeBox(box) {
	const {key, name, amount, irqsOff} = box, own = changeOfBox(box);

	return `${name}${key < 0 ? "" : ` (${data.functions[key].image})`}\n` +
		`${figure(amount)} ${unit()}, ${percent(amount, state.tally.total)}` +
		(irqsOff ? `\ninterrupts off for ${percent(irqsOff, amount)} of that` : "") +
		(own ? `\n${key < 0 ? "all of its time" : "its own time, from all callers"}: ${describeChange(own)}` : "");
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
		chosen: chosenTime(view), cpu: view.cpu});
	setEnabled("magnify", Boolean(chosenTime(view)));
	setEnabled("whole", isMagnified || Boolean(chosenTime(view)));
}

/** @param {View} view */
function pick(view) {
	const period = chosenTime(view);
	const amounts = view.call ? amountsDuring(view, period) : period ? amountsWithin(period) : samples.amount;
	const side = data.sides && !view.side ? 1 : 0;

	state.picked = {rows: state.rows.filter((row) => samples.side[row] === side && amounts[row] > 0), amounts};
	state.tally = tallyFunctions(state.picked);
	state.changes = tallyChanges(data.sides ? state.rows : []);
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

/**
 * Why the chosen period can have no samples, or nothing.
 * @param {Period | null} period
 */
function faultOf(period) {
	if (period && (period.from >= wholeTime.to || period.to <= wholeTime.from))
		return `; the profile lasts only from ${figure(wholeTime.from)} to ${figure(wholeTime.to)} s`;
	return period && period.from >= period.to ? "; the period must end after it begins" : "";
}

/** @param {string} search */
function find(search) {
	const found = findNames(search, [...data.functions.map(({name}) => name), ...data.labels]);
	const hasFunction = rowsWith((id) => found[id]);

	state.matches = (key) => found[key < 0 ? data.functions.length + ~key : key];
	state.hasMatch = (row) => hasFunction(row) || state.matches(~samples.command[row]) ||
		(showsContext[samples.event[row]] && state.matches(~samples.context[row]));
}

/** @param {View} view */
function showTable(view) {
	const {picked: {rows, amounts}, tally, changes} = state, total = changes.get(TOTAL), isSearching = view.search.trim() !== "";
	const found = rows.reduce((sum, row) => sum + (state.hasMatch(row) ? amounts[row] : 0), 0);
	const ids = [...data.functions.keys()].filter((id) => data.sides ? changes.has(id) : tally.inclusive[id]);

	state.summary = `${figure(tally.total)} ${unit()}${view.cpu && ` on CPU ${view.cpu}`}${faultOf(chosenTime(view))}` +
		(data.sides && total ? `; changed by ${describeChange(total)}` : "") +
		(isSearching ? `; ${percent(found, tally.total)} found` : "");
	table.show(data.sides ? comparisonColumns(changes, link) : profileColumns(tally, link),
		// A search that finds only commands or locks leaves the table as it is.
		isSearching && (ids.some(state.matches) || !found) ? ids.filter(state.matches) : ids, view.sort);
}

/** @param {Picked} picked */
function hottestIn(picked) {
	const {own} = tallyFunctions(picked);

	return own.reduce((best, amount, id) => amount > (own[best] ?? 0) ? id : best, -1);
}

/** @param {View} view */
function showChosen({event}) {
	const {picked, lit} = state, {zoomed} = flame, inBox = {...picked, rows: zoomed.rows};
	// The box of a command, a state or a lock stands for its hottest function.
	const isOfLabel = lit < 0 && zoomed.key < 0 && zoomed.name !== "all";
	const id = lit >= 0 ? lit : isOfLabel ? hottestIn(inBox) : zoomed.key >= 0 ? zoomed.key : table.ids[0] ?? -1;

	table.mark(id);
	if (id < 0)
		byId("details").replaceChildren(element("p", "", "No function passes the filters."));
	else
		showDetails(byId("details"), {id, event, within: isOfLabel ? zoomed.name : "", picked: isOfLabel ? inBox : picked,
			waits: isOfLabel || id === zoomed.key ? inBox : picked}, {link, change});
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
	if (differ("search"))
		find(view.search);
	if (hasNewPick || differ("function")) {
		const id = parseInt(view.function);

		state.lit = id >= 0 && (data.sides ? state.changes.has(id) : state.tally.inclusive[id]) ? id : -1;
		state.hasLit = state.lit < 0 ? () => false : rowsWith((other) => other === id);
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
	const other = currentView().invert ? "zoom" : "invertedZoom";

	if (currentView()[other])
		change({[other]: ""});
	const boxes = state.root.boxesOf(state.matches, state.hasMatch).sort((a, b) => b.amount - a.amount);
	const at = boxes.indexOf(flame.zoomed), next = (Math.max(at, step < 0 ? 0 : -1) + step + boxes.length) % boxes.length;

	if (!boxes.length)
		return;
	zoomTo(boxes[next]);
	byId("flame-frame").scrollIntoView({block: "nearest"});
	byId("selection").textContent = `${state.summary}; match ${next + 1} of ${boxes.length}`;
}

/** @param {string} id */
const canvasById = (id) => /** @type {HTMLCanvasElement} */ (document.getElementById(id));
const table = new FunctionTable(byId("functions"), byId("more"), (sort) => change({sort}));
const flame = new Flame(canvasById("flame"), state.root, {colour: colourOfBox, colourWithin, describe: describeBox, zoom: zoomTo});
const strips = new Strips(canvasById("strips"), change);
const histogram = new Histogram(byId("histogram"), change);

showHeader();
showStalls(change);
listenToControls(change);
byId("magnify").addEventListener("click", () => change({magnify: Object.values(chosenTime(currentView()) ?? {}).join("-")}));
byId("whole").addEventListener("click", () => change({from: "", to: "", magnify: ""}));
byId("search").addEventListener("keydown", (event) => event.key === "Enter" && stepThroughMatches(event.shiftKey ? -1 : 1));
for (const name of ["popstate", "hashchange"])
	addEventListener(name, render);
render();
