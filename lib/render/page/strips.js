// SPDX-License-Identifier: GPL-2.0-or-later
/* A strip over time for each CPU, or for each thread's waits. Dragging over them chooses a period. */
/* exported Strips */

const LABEL_WIDTH = 130, AXIS_HEIGHT = 16, STRIPS_HEIGHT = 260, MIN_LANE = 4, MAX_LANE = 22, LABEL_HEIGHT = 11;
const MAX_THREADS = 32, MIN_DRAG = 3, TICK_SPACING = 90, STALL_REACH = 3, MAX_MARKERS = 12;
/** The colours of a strip from the bottom up, and what they stand for. */
const CPU_LEGEND = {user: "user code", kernel: "kernel", softirq: "softirq", hardirq: "interrupt", idle: "idle"};
const THREAD_LEGEND = {running: "running", runnable: "runnable", blocked: "blocked", asleep: "asleep"};
const LOCK_LEGEND = {blocked: "waiting for a lock, or making others wait"};

/**
 * @typedef {{name: string, cpu: string}} Lane
 * @typedef {{rows: number[], event: string, shown: Period, chosen: Period | null, cpu: string}} StripsView
 */

/**
 * @param {number} row
 * @param {string} event
 */
function stripColour(row, event) {
	const context = contextNames[samples.context[row]];

	if (isOfTime(event))
		return event === WALL_TIME ? context : "blocked";
	if (context in CPU_LEGEND || context === "nmi")
		return context === "nmi" ? "hardirq" : context;
	return data.functions[data.frames[2 * samples.frame[row] + 1]]?.kind === "user" ? "user" : "kernel";
}

/**
 * Threads that do more than sleep come first.
 * @param {number[]} rows
 * @param {(row: number) => string} nameOf
 */
function busiestThreads(rows, nameOf) {
	/** @type {Map<string, number>} */
	const awake = new Map();

	for (const row of rows)
		awake.set(nameOf(row), (awake.get(nameOf(row)) ?? 0) +
			(contextNames[samples.context[row]] === "asleep" ? 0 : samples.amount[row]));
	return [...awake].sort((a, b) => b[1] - a[1]).map(([name]) => name);
}

class Strips {
	/**
	 * @param {HTMLCanvasElement} canvas
	 * @param {(changes: Partial<View>) => void} choose
	 */
	constructor(canvas, choose) {
		this.canvas = canvas;
		/** @type {StripsView} */
		this.view = {rows: [], event: "", shown: wholeTime, chosen: null, cpu: ""};
		/** @type {Lane[]} */
		this.lanes = [];
		this.laneHeight = MAX_LANE;
		/** @type {number | null} where the button went down */
		this.anchor = null;
		canvas.addEventListener("pointerdown", (event) => {
			this.anchor = event.button ? null : event.offsetX;
			canvas.setPointerCapture(event.pointerId);
		});
		canvas.addEventListener("pointermove", (event) => {
			showTooltip(event, this.describe(event));
			if (this.anchor !== null)
				this.shade(this.draggedTo(event) ?? this.view.chosen);
		});
		canvas.addEventListener("pointerup", (event) => {
			if (this.anchor === null)
				return;
			const dragged = this.draggedTo(event), stall = dragged ? undefined : this.stallAt(event);

			this.anchor = null;
			choose(stall ? chosenBy(stall) : {from: dragged?.from.toFixed(6) ?? "", to: dragged?.to.toFixed(6) ?? ""});
		});
		canvas.addEventListener("pointercancel", () => {
			this.anchor = null;
			this.shade(this.view.chosen);
		});
		canvas.addEventListener("pointerleave", (event) => showTooltip(event, ""));
		if (data.timeline)
			onNewLook(canvas, () => this.draw());
	}

	/** @param {StripsView} view */
	show(view) {
		const {rows, shown} = this.view;

		this.view = view;
		if (rows !== view.rows || shown.from !== view.shown.from || shown.to !== view.shown.to)
			this.draw();
		this.shade(view.chosen);
	}

	get width() {
		return Math.max(this.canvas.clientWidth - LABEL_WIDTH, 1);
	}

	/** @param {number} x */
	timeAt(x) {
		const {from, to} = this.view.shown;

		return from + (to - from) * Math.min(Math.max((x - LABEL_WIDTH) / this.width, 0), 1);
	}

	/** @param {number} time */
	xOf(time) {
		const {from, to} = this.view.shown;

		return LABEL_WIDTH + this.width * Math.min(Math.max((time - from) / (to - from), 0), 1);
	}

	/** @param {MouseEvent} event */
	draggedTo({offsetX}) {
		const ends = [this.anchor ?? offsetX, offsetX].sort((a, b) => a - b), [from, to] = ends.map((x) => this.timeAt(x));

		return ends[1] - ends[0] < MIN_DRAG || from === to ? null : {from, to};
	}

	/** @param {MouseEvent} event */
	laneAt({offsetY}) {
		return /** @type {Lane | undefined} */ (this.lanes[Math.floor((offsetY - AXIS_HEIGHT) / this.laneHeight)]);
	}

	/** The stalls that are in sight. */
	get stalls() {
		const {from, to} = this.view.shown;

		return (data.timeline?.stalls ?? []).filter((stall) => !isOfTime(this.view.event) &&
			stall.start < to && stall.start + stall.duration + stall.not_running > from);
	}

	/** The markers that are in sight. They lie on the axis. */
	get markers() {
		const {from, to} = this.view.shown;

		return (data.timeline?.markers ?? []).filter(({time}) => time >= from && (time <= to || to >= wholeTime.to));
	}

	/** @param {MouseEvent} event */
	stallAt(event) {
		return this.stalls.find(({cpu, start, duration, not_running: pause}) => `${cpu}` === this.laneAt(event)?.cpu &&
			event.offsetX > this.xOf(start) - STALL_REACH && event.offsetX < this.xOf(start + duration + pause) + STALL_REACH);
	}

	/** @param {MouseEvent} event */
	describe(event) {
		const dragged = this.draggedTo(event), stall = this.stallAt(event), lane = this.laneAt(event);
		const markers = lane ? [] : this.markers.filter(({time}) => Math.abs(this.xOf(time) - event.offsetX) <= STALL_REACH);

		if (dragged)
			return `${dragged.from.toFixed(3)} to ${dragged.to.toFixed(3)} s`;
		if (markers.length)
			return markers.slice(0, MAX_MARKERS).map(({text}) => text).join("\n");
		if (stall)
			return `${figure(stall.duration * 1000)} ms ${stall.irqs_off ? "with interrupts off" : "without scheduling"}\n` +
				`${stall.command}: ${stall.symbol}\nCPU ${stall.cpu} at ${stall.start.toFixed(3)} s`;
		return lane ? `${lane.name} at ${this.timeAt(event.offsetX).toFixed(3)} s` : "";
	}

	/**
	 * The shade is an element of its own, so that dragging draws nothing. It covers only a CPU that is chosen.
	 * @param {Period | null} period
	 */
	shade(period) {
		const shade = byId("shade"), lane = this.lanes.findIndex(({cpu}) => cpu && cpu === this.view.cpu);
		const [left, right] = [period?.from ?? wholeTime.from, period?.to ?? wholeTime.to].map((time) => this.xOf(time));

		shade.hidden = (!period && lane < 0) || right < left;
		Object.assign(shade.style, {left: `${left}px`, width: `${right - left}px`,
			top: `${lane < 0 ? 0 : AXIS_HEIGHT + lane * this.laneHeight}px`, height: lane < 0 ? "100%" : `${this.laneHeight}px`});
	}

	/** Sets the lanes, and returns a function that gives the lane of a row, or -1. */
	findLanes() {
		const {rows, event} = this.view, ofThreads = isOfTime(event);
		/** @param {number} row */
		const nameOf = (row) => !ofThreads ? data.labels[samples.cpu[row]] :
			`${data.labels[samples.command[row]]} ${samples.thread[row] < 0 ? "" : samples.thread[row]}`;
		const all = ofThreads ? busiestThreads(rows, nameOf) :
			distinctNames(samples.cpu, event).sort((a, b) => Number(a) - Number(b));
		const names = ofThreads ? all.slice(0, MAX_THREADS) : all;
		const numbers = new Map(names.map((name, index) => [name, index]));

		this.lanes = names.map((name) => ofThreads ? {name, cpu: ""} : {name: `CPU ${name}`, cpu: name});
		this.laneHeight = Math.min(Math.max(Math.floor(STRIPS_HEIGHT / names.length), ofThreads ? LABEL_HEIGHT : MIN_LANE),
			MAX_LANE);
		byId("lanes").textContent = all.length > names.length ? `The ${names.length} busiest of ${all.length} threads.` : "";
		return (/** @type {number} */ row) => numbers.get(nameOf(row)) ?? -1;
	}

	draw() {
		const {canvas, view: {event}} = this, laneOf = this.findLanes(), colour = themeColours();
		const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
		const legend = !isOfTime(event) ? CPU_LEGEND : event === WALL_TIME ? THREAD_LEGEND : LOCK_LEGEND;
		const height = AXIS_HEIGHT + this.lanes.length * this.laneHeight;

		byId("strips-legend").replaceChildren(...Object.entries({...legend, ...this.stalls.length && {"irqs-off": "stall"}})
			.map(([name, text]) => withSwatch(element("li", "", `${text}`), name)));
		canvas.style.height = `${height}px`;
		canvas.width = canvas.clientWidth * devicePixelRatio;
		canvas.height = height * devicePixelRatio;
		pen.scale(devicePixelRatio, devicePixelRatio);
		pen.imageSmoothingEnabled = false;
		if (this.lanes.length)
			pen.drawImage(this.paint(laneOf, Object.keys(legend), colour), LABEL_WIDTH, AXIS_HEIGHT, this.width,
				height - AXIS_HEIGHT);
		pen.font = `10px ${colour("mono")}`;
		pen.fillStyle = colour("faint");
		this.drawLabels(pen);
		for (const {kind, time} of this.markers) {
			pen.fillStyle = colour(kind === "log" ? "faint" : "irqs-off");
			pen.fillRect(this.xOf(time) - 1, kind === "log" ? AXIS_HEIGHT - 4 : 0, 2, kind === "log" ? 4 : height);
		}
		pen.fillStyle = colour("irqs-off");
		for (const {cpu, start, duration, not_running: pause} of this.stalls) {
			const lane = this.lanes.findIndex((one) => one.cpu === `${cpu}`), x = this.xOf(start);

			if (lane >= 0)
				pen.fillRect(x, AXIS_HEIGHT + lane * this.laneHeight, Math.max(this.xOf(start + duration + pause) - x, 2),
					Math.max(this.laneHeight / 3, MIN_LANE - 1));
		}
		this.shade(this.view.chosen);
	}

	/** @param {CanvasRenderingContext2D} pen */
	drawLabels(pen) {
		const {from, to} = this.view.shown, least = (to - from) * TICK_SPACING / this.width;
		const power = Math.floor(Math.log10(least)), every = Math.ceil(LABEL_HEIGHT / this.laneHeight);
		const step = [1, 2, 5, 10].map((factor) => factor * 10 ** power).find((one) => one >= least) ?? least;
		const room = Math.floor(LABEL_WIDTH / pen.measureText("m").width) - 1;

		for (let tick = Math.ceil(from / step); tick * step < to; tick++) {
			pen.fillRect(this.xOf(tick * step), 2, 1, AXIS_HEIGHT - 3);
			pen.fillText(`${Number((tick * step).toFixed(6))} s`, this.xOf(tick * step) + 4, 11);
		}
		this.lanes.forEach(({name}, index) => {
			if (index % every === 0 && index + every <= this.lanes.length)
				pen.fillText(name.slice(0, room), 0, AXIS_HEIGHT + (index + every / 2) * this.laneHeight + 3);
		});
	}

	/**
	 * A picture of the lanes, with a column of pixels for each step in time.
	 * @param {(row: number) => number} laneOf
	 * @param {string[]} names of the colours
	 * @param {(name: string) => string} colour
	 */
	paint(laneOf, names, colour) {
		const {rows, event, shown} = this.view, length = shown.to - shown.from, {laneHeight, lanes} = this;
		const period = (data.timeline?.period ?? 0) * MICROSECOND;
		// A step with fewer than two samples would show gaps that are not there.
		const steps = Math.max(Math.floor(Math.min(this.width, length / (2 * period))), 1);
		const cells = new Float32Array(lanes.length * names.length * steps);
		const firstCells = new Int32Array(samples.amount.length).fill(-1);

		for (const row of rows) {
			const lane = laneOf(row), layer = names.indexOf(stripColour(row, event));

			firstCells[row] = lane < 0 || layer < 0 ? -1 : (lane * names.length + layer) * steps;
		}
		for (const row of data.timeless ?? [])
			firstCells[row] = -1;
		fillCells(cells, firstCells, shown, steps);
		// Ticks do not fit the steps, so a step that lacks one is still full.
		const full = isOfTime(event) ? 1000 * length / steps :
			period && !isOfMemory(event) ? Math.max(length / steps / period - 1, 1) :
			cells.reduce((most, cell) => Math.max(most, cell), 1);
		const picture = Object.assign(document.createElement("canvas"), {width: steps, height: lanes.length * laneHeight});
		const image = new ImageData(picture.width, picture.height), pixels = new Uint32Array(image.data.buffer);
		const [ground, ...inks] = ["paper", ...names].map((name) => pixelOf(colour(name)));

		for (let at = 0; at < lanes.length * steps; at++) {
			const lane = Math.floor(at / steps), step = at % steps, first = lane * names.length * steps + step;
			const bottom = ((lane + 1) * laneHeight - 2) * steps + step;
			let total = 0, below = 0, y = 0;

			for (let layer = 0; layer < inks.length; layer++)
				total += cells[first + layer * steps];
			for (let layer = 0; layer < inks.length; layer++) {
				below += cells[first + layer * steps];
				for (; y < (laneHeight - 1) * below / Math.max(total, full) - (y ? 0.5 : 0); y++)
					pixels[bottom - y * steps] = inks[layer];
			}
			for (; y < laneHeight - 1; y++)
				pixels[bottom - y * steps] = ground;
		}
		picture.getContext("2d")?.putImageData(image, 0, 0);
		return picture;
	}
}

/** @param {string} colour as #rrggbb */
function pixelOf(colour) {
	const bytes = `${colour.trim().slice(1)}ff`.match(/../g)?.map((pair) => parseInt(pair, 16)) ?? [];

	return new Uint32Array(Uint8Array.from(bytes).buffer)[0];
}
