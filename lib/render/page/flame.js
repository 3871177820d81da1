// SPDX-License-Identifier: GPL-2.0-or-later
/* The flame graph, on a canvas. It hangs from its root, so that zooming moves nothing else. */
/* exported Flame */

const ROW_HEIGHT = 18, MIN_BOX_WIDTH = 1, MIN_ROWS = 8;

/** @typedef {{box: Box, x: number, width: number}} Placed */

class Flame {
	/**
	 * @param {HTMLCanvasElement} canvas
	 * @param {Box} root
	 * @param {{colour: (box: Box) => string, point: (box: Box) => void, choose: (box: Box) => void}} page
	 */
	constructor(canvas, root, page) {
		this.canvas = canvas;
		this.page = page;
		this.root = this.zoomed = this.cursor = root;
		/** @type {Placed[][]} */
		this.rows = [];
		canvas.addEventListener("mousemove", (event) => page.point(this.boxAt(event) ?? this.zoomed));
		canvas.addEventListener("click", (event) => this.zoom(this.boxAt(event) ?? this.zoomed));
		canvas.addEventListener("keydown", (event) => this.onKey(event));
		for (const name of ["focus", "blur"])
			canvas.addEventListener(name, () => this.draw());
		new ResizeObserver(() => this.draw()).observe(document.documentElement);
		matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
	}

	/** @param {Box} root */
	show(root) {
		this.root = root;
		this.zoom(root);
	}

	/** @param {Box} box */
	zoom(box) {
		this.zoomed = this.cursor = box;
		this.draw();
		this.page.point(box);
		this.page.choose(box);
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
			ArrowDown: below[0], Enter: this.cursor, Escape: this.root,
		};

		if (!(event.key in targets))
			return;
		event.preventDefault();
		this.cursor = targets[event.key] ?? this.cursor;
		if (!event.key.startsWith("Arrow"))
			this.zoom(this.cursor);
		this.draw();
		this.page.point(this.cursor);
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

			if (part >= MIN_BOX_WIDTH)
				this.place(child, x, part);
			x += part;
		}
	}

	draw() {
		const {canvas} = this, width = canvas.clientWidth, style = getComputedStyle(canvas);
		const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
		/** @type {Record<string, string>} */
		const colours = {};
		/** @param {string} name */
		const colour = (name) => colours[name] ??= style.getPropertyValue(`--${name}`);

		this.rows = [];
		for (let box = this.zoomed.parent; box; box = box.parent)
			this.rows[box.depth] = [{box, x: 0, width}];
		this.place(this.zoomed, 0, width);
		const height = Math.max(this.rows.length, MIN_ROWS) * ROW_HEIGHT;

		canvas.style.height = `${height}px`;
		canvas.width = width * devicePixelRatio;
		canvas.height = height * devicePixelRatio;
		pen.scale(devicePixelRatio, devicePixelRatio);
		pen.font = `11px ${colour("mono")}`;
		const character = pen.measureText("m").width;

		for (const placed of this.rows.flat())
			this.drawBox(pen, placed, colour, character);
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
