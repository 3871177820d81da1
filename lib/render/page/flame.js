// SPDX-License-Identifier: GPL-2.0-or-later
/* The flame graph, on a canvas. It hangs from its root, so that zooming moves nothing else. */
/* exported Flame */

const ROW_HEIGHT = 18, MIN_BOX_WIDTH = 1, MARK_WIDTH = 2, MIN_ROWS = 6, ROWS_ABOVE_ZOOM = 4;

/**
 * @typedef {{box: Box, x: number, width: number}} Placed
 *
 * @typedef {object} FlamePage
 * @property {(box: Box) => string} colour
 * @property {(box: Box) => string} colourWithin of what is lit in a box that is too narrow to show, or empty
 * @property {(box: Box) => string} describe
 * @property {(box: Box | null) => void} zoom null is for all the way out
 */

class Flame {
	/**
	 * @param {HTMLCanvasElement} canvas
	 * @param {Box} root
	 * @param {FlamePage} page
	 */
	constructor(canvas, root, page) {
		this.canvas = canvas;
		this.page = page;
		this.zoomed = this.cursor = root;
		/** @type {Placed[][]} */
		this.rows = [];
		/** @type {{depth: number, x: number, colour: string}[]} */
		this.marks = [];
		canvas.addEventListener("mousemove", (event) => {
			const box = this.boxAt(event);

			showTooltip(event, box ? page.describe(box) : "");
		});
		canvas.addEventListener("mouseleave", (event) => showTooltip(event, ""));
		canvas.addEventListener("click", (event) => {
			const box = this.boxAt(event);

			showTooltip(event, "");
			// By the second click of a double one, another box lies there.
			if (box && event.detail < 2)
				page.zoom(box.parent || box !== this.zoomed ? box : null);
		});
		canvas.addEventListener("keydown", (event) => this.onKey(event));
		for (const name of ["focus", "blur"])
			canvas.addEventListener(name, () => this.draw());
		onNewLook(canvas, () => this.draw());
	}

	/** @param {Box} zoomed */
	show(zoomed) {
		const hasMoved = zoomed !== this.zoomed;

		this.zoomed = zoomed;
		this.moveTo(hasMoved ? zoomed : this.cursor);
		if (hasMoved)
			this.canvas.parentElement?.scrollTo(0, (zoomed.depth - ROWS_ABOVE_ZOOM) * ROW_HEIGHT);
	}

	/** @param {Box} box */
	moveTo(box) {
		this.cursor = box;
		this.draw();
		byId("status").textContent = this.page.describe(box).replaceAll("\n", "; ");
	}

	/** @param {MouseEvent} event */
	boxAt({offsetX, offsetY}) {
		return this.rows[Math.floor(offsetY / ROW_HEIGHT)]
			?.find(({x, width}) => offsetX >= x && offsetX < x + width)?.box;
	}

	/** @param {KeyboardEvent} event */
	onKey(event) {
		const row = this.rows[this.cursor.depth].map(({box}) => box), index = row.indexOf(this.cursor);
		const below = (this.rows[this.cursor.depth + 1] ?? []).map(({box}) => box)
			.filter((box) => box.parent === this.cursor).sort((a, b) => b.amount - a.amount);
		/** @type {Record<string, Box | null>} */
		const targets = {
			ArrowLeft: row[index - 1], ArrowRight: row[index + 1], ArrowUp: this.cursor.parent,
			ArrowDown: below[0], Enter: this.cursor, Escape: null,
		};

		if (!(event.key in targets) || event.altKey)
			return;
		event.preventDefault();
		if (!event.key.startsWith("Arrow")) {
			this.page.zoom(targets[event.key]);
			return;
		}
		this.moveTo(targets[event.key] ?? this.cursor);
		const frame = /** @type {HTMLElement} */ (this.canvas.parentElement), y = this.cursor.depth * ROW_HEIGHT;

		frame.scrollTop = Math.max(Math.min(frame.scrollTop, y), y + ROW_HEIGHT - frame.clientHeight);
	}

	/**
	 * @param {Box} box
	 * @param {number} x
	 * @param {number} width
	 */
	place(box, x, width) {
		(this.rows[box.depth] ??= []).push({box, x, width});
		for (const child of box.children) {
			const part = width * child.amount / box.amount;
			const colour = part < MARK_WIDTH ? this.page.colourWithin(child) : "";

			if (part >= MIN_BOX_WIDTH)
				this.place(child, x, part);
			if (colour)
				this.marks.push({depth: child.depth, x, colour});
			x += part;
		}
	}

	draw() {
		const {canvas} = this, width = canvas.clientWidth, colour = themeColours();
		const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));

		this.rows = [];
		this.marks = [];
		for (let box = this.zoomed.parent; box; box = box.parent)
			this.rows[box.depth] = [{box, x: 0, width}];
		this.place(this.zoomed, 0, width);
		const height = Math.max(this.rows.length + 1, MIN_ROWS) * ROW_HEIGHT;

		canvas.style.height = `${height}px`;
		canvas.width = width * devicePixelRatio;
		canvas.height = height * devicePixelRatio;
		pen.scale(devicePixelRatio, devicePixelRatio);
		pen.font = `11px ${colour("mono")}`;
		const character = pen.measureText("m").width;

		for (const placed of this.rows.flat())
			this.drawBox(pen, placed, colour, character);
		pen.globalAlpha = 1;
		for (const mark of this.marks) {
			pen.fillStyle = colour(mark.colour);
			pen.fillRect(Math.min(Math.floor(mark.x), width - MARK_WIDTH), mark.depth * ROW_HEIGHT, MARK_WIDTH,
				ROW_HEIGHT - 1);
		}
	}

	/**
	 * @param {CanvasRenderingContext2D} pen
	 * @param {Placed} placed
	 * @param {(name: string) => string} colour
	 * @param {number} character the width of one
	 */
	drawBox(pen, {box, x, width}, colour, character) {
		const y = box.depth * ROW_HEIGHT, room = Math.floor((width - 6) / character);
		const inner = Math.max(width - 1, 0.6);

		pen.globalAlpha = box.depth < this.zoomed.depth ? 0.55 : 1;
		pen.fillStyle = colour(this.page.colour(box));
		pen.fillRect(x, y, inner, ROW_HEIGHT - 1);
		pen.fillStyle = colour("irqs-off");
		pen.fillRect(x, y + ROW_HEIGHT - 3, inner * box.irqsOff / (box.amount || 1), 2);
		pen.fillStyle = colour("on-frame");
		if (room > 2)
			pen.fillText(box.name.length > room ? `${box.name.slice(0, room - 1)}\u2026` : box.name, x + 3, y + 12);
		if (box === this.cursor && document.activeElement === this.canvas) {
			pen.strokeStyle = colour("ink");
			pen.strokeRect(x + 0.5, y + 0.5, inner, ROW_HEIGHT - 2);
		}
	}
}
