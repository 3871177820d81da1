// SPDX-License-Identifier: GPL-2.0-or-later
/* Ties the controls to the graph and the tables. */

/** @param {string} id */
const byId = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));
const changes = new Map(data.changes?.map((change) => [change.id ?? -1, change]));
const state = {rows: /** @type {number[]} */ ([]), matches: /** @type {boolean[]} */ ([]), tally: tallyFunctions([], [])};

function showHeader() {
	const lines = data.header.trimEnd().split("\n");
	/** @param {string} line */
	const isWarning = (line) => /^ *warning: /.test(line);
	const legend = data.changes ? {grew: "own time grew", shrank: "own time shrank", label: "within the noise"} :
		{kernel: "kernel", module: "modules and BPF", user: "user code"};

	document.title = byId("title").textContent = `${data.changes ? "Comparison" : "Profile"}${data.command && ": "}${data.command}`;
	byId("header").textContent = lines.filter((line) => !isWarning(line)).join("\n");
	byId("warnings").append(...lines.filter(isWarning).map((line) => element("li", "", line.trim())));
	byId("legend").append(...Object.entries({...legend, "irqs-off": "interrupts off", match: "found"})
		.map(([colour, text]) => withSwatch(element("li", "", text), colour)));
	byId("sides").hidden = !data.changes;
}

/**
 * @param {string} id
 * @param {string[]} names
 * @param {boolean} withAll
 */
function offer(id, names, withAll) {
	byId(id).append(...withAll ? [new Option("all", "")] : [], ...names.map((name) => new Option(name, name)));
	/** @type {HTMLElement} */ (byId(id).parentElement).hidden = names.length < 2;
}

function offerFilters() {
	const contexts = [...new Set(distinctLabels(Field.context).flatMap((name) => name.split(",")))];

	// Both sides of a comparison have one event, whatever each calls it.
	offer("event", data.changes ? [] : distinctLabels(Field.event), false);
	offer("context", contexts.includes("idle") && contexts.length > 1 ? ["not idle", ...contexts] : contexts, true);
	if (contexts.includes("idle") && contexts.length > 1)
		byId("context").value = "not idle";
	offer("command", distinctLabels(Field.command), true);
	offer("cpu", distinctLabels(Field.cpu).sort((a, b) => Number(a) - Number(b)), true);
}

/** @param {number} id */
function choose(id) {
	const hadFocus = byId("details").contains(document.activeElement);

	table.mark(id);
	showDetails(byId("details"), state.rows, id, state.tally.inclusive[id], choose);
	if (hadFocus)
		byId("details").querySelector("button")?.focus();
}

/** @returns {Column[]} */
function columns() {
	/** @type {(title: string, value: (id: number) => number, format?: (value: number) => string) => Column} */
	const numbers = (title, value, format = figure) => ({title, value, cell: (id) => format(value(id))});
	/** @type {(value: number) => string} */
	const share = (value) => percent(value, state.tally.total);
	/** @type {(id: number) => Change} */
	const change = (id) => /** @type {Change} */ (changes.get(id));
	const figures = data.changes ? [
		{
			title: "beyond noise", isText: true,
			value: (/** @type {number} */ id) => Math.abs(change(id).direction * change(id).change),
			cell: (/** @type {number} */ id) => ["less", "", "MORE"][change(id).direction + 1],
		},
		numbers("before", (id) => change(id).before), numbers("after", (id) => change(id).after),
		numbers("change", (id) => change(id).change), numbers("\u00b1", (id) => change(id).high - change(id).change),
	] : [
		numbers("own", (id) => state.tally.own[id]), numbers("%", (id) => state.tally.own[id], share),
		numbers("inclusive", (id) => state.tally.inclusive[id], share),
	];

	return [
		...figures,
		{title: "function", isText: true, value: (id) => data.functions[id].name, cell: (id) => functionButton(id, choose)},
		{title: "image", isText: true, value: (id) => data.functions[id].image, cell: (id) => data.functions[id].image},
	];
}

/** @param {Box} box */
function colourOf(box) {
	if (state.matches[box.id])
		return "match";
	if (box.id < 0)
		return "label";
	return data.changes ? ["shrank", "label", "grew"][(changes.get(box.id)?.direction ?? 0) + 1] : data.functions[box.id].kind;
}

/** @param {Box} box */
function describe(box) {
	byId("status").textContent = `${box.name}${box.id < 0 ? "" : ` (${data.functions[box.id].image})`}: ` +
		`${figure(box.amount)} ${data.unit}, ${percent(box.amount, state.tally.total)}` +
		(box.irqsOff ? `; interrupts off for ${percent(box.irqsOff, box.amount)} of that` : "");
}

function search() {
	const text = byId("search").value.toLowerCase(), total = changes.get(-1);

	state.matches = data.functions.map(({name}) => text !== "" && name.toLowerCase().includes(text));
	state.tally = tallyFunctions(state.rows, state.matches);
	byId("selection").textContent = `${figure(state.tally.total)} ${data.unit}` +
		(total ? `; the whole changed by ${figure(total.change)} \u00b1 ${figure(total.high - total.change)}` : "") +
		(text && `; ${percent(state.tally.matched, state.tally.total)} found`);
	table.show([...data.functions.keys()].filter((id) =>
		(data.changes ? changes.has(id) : state.tally.inclusive[id]) && (!text || state.matches[id])));
}

function filter() {
	const [event, context, command, cpu] = ["event", "context", "command", "cpu"].map((id) => byId(id).value);

	state.rows = selectSamples({event, context, command, cpu, side: data.changes ? Number(byId("side").value) : 0});
	search();
	flame.show(buildTree(state.rows, byId("invert").checked));
	if (table.ids.length)
		choose(table.ids.includes(table.chosen) ? table.chosen : table.ids[0]);
	else
		byId("details").replaceChildren(element("p", "", "No function is selected."));
}

const table = new FunctionTable(byId("functions"), byId("more"), columns());
const flame = new Flame(/** @type {HTMLCanvasElement} */ (document.getElementById("flame")), buildTree([], false),
	{colour: colourOf, point: describe, choose: (box) => box.id >= 0 && choose(box.id)});

showHeader();
offerFilters();
filter();
for (const id of ["event", "context", "command", "cpu", "side", "invert"])
	byId(id).addEventListener("change", filter);
byId("reset").addEventListener("click", () => flame.zoom(flame.root));
byId("search").addEventListener("input", () => {
	search();
	flame.draw();
});
document.addEventListener("keydown", (event) => {
	if (event.key === "/" && event.target !== byId("search")) {
		event.preventDefault();
		byId("search").focus();
	}
});
