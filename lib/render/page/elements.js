// SPDX-License-Identifier: GPL-2.0-or-later
/* Small parts of the page. All text goes in as text nodes. */
/* exported byId, element, percent, figure, signed, withSwatch, button, moveByArrows, setTabStop, showTooltip */
/* exported themeColours, onNewLook, titled, setEnabled */

/** @param {string} id */
const byId = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
function element(tag, className, ...children) {
	const made = document.createElement(tag);

	made.className = className;
	made.append(...children);
	return made;
}

/**
 * @param {number} part
 * @param {number} whole
 */
function percent(part, whole) {
	return `${(whole ? 100 * part / whole : 0).toFixed(2)}%`;
}

const wholeNumbers = new Intl.NumberFormat("en", {maximumFractionDigits: 0});
const smallNumbers = new Intl.NumberFormat("en", {maximumSignificantDigits: 4});

/** @param {number} amount */
function figure(amount) {
	return (Math.abs(amount) < 1000 ? smallNumbers : wholeNumbers).format(Number(amount.toFixed(9)) || 0);
}

/** @param {string} number */
function signed(number) {
	return parseFloat(number) > 0 ? `+${number}` : number;
}

/**
 * @template {HTMLElement} Item
 * @param {Item} item
 * @param {string} colour
 */
function withSwatch(item, colour) {
	item.classList.add("swatch");
	item.style.setProperty("--swatch", `var(--${colour})`);
	return item;
}

/**
 * @param {string} text
 * @param {() => void} onClick
 */
function button(text, onClick) {
	const made = element("button", "", text);

	made.title = text;
	made.addEventListener("click", onClick);
	return made;
}

/**
 * Tab stops at only one button of a group.
 * @param {HTMLElement} group
 * @param {number} index
 */
function setTabStop(group, index) {
	group.querySelectorAll("button").forEach((one, at) => { one.tabIndex = at === index ? 0 : -1; });
}

/**
 * The arrow keys reach the group's other buttons.
 * @template {HTMLElement} Group
 * @param {Group} group
 */
function moveByArrows(group) {
	setTabStop(group, 0);
	group.addEventListener("keydown", (event) => {
		const buttons = [...group.querySelectorAll("button")], at = buttons.findIndex((one) => one === event.target);
		/** @type {Record<string, number>} */
		const targets = {ArrowUp: at - 1, ArrowLeft: at - 1, ArrowDown: at + 1, ArrowRight: at + 1, Home: 0,
			End: buttons.length - 1};

		if (event.altKey || !buttons[targets[event.key]])
			return;
		event.preventDefault();
		setTabStop(group, targets[event.key]);
		buttons[targets[event.key]].focus();
	});
	return group;
}

/**
 * @param {MouseEvent} event
 * @param {string} text or empty, to hide it
 */
function showTooltip({clientX, clientY}, text) {
	const tooltip = byId("tooltip"), {clientWidth, clientHeight} = document.documentElement, gap = 14;

	tooltip.hidden = !text;
	tooltip.textContent = text;
	const {offsetWidth, offsetHeight} = tooltip, fitsBelow = clientY + gap + offsetHeight < clientHeight;

	tooltip.style.left = `${Math.max(Math.min(clientX + gap, clientWidth - offsetWidth), 0)}px`;
	tooltip.style.top = `${fitsBelow ? clientY + gap : clientY - gap - offsetHeight}px`;
}

/** Makes a function that gives the style sheet's colours by name, as they are now. */
function themeColours() {
	const style = getComputedStyle(document.body);
	/** @type {Record<string, string>} */
	const known = {};

	return (/** @type {string} */ name) => known[name] ??= style.getPropertyValue(`--${name}`);
}

/**
 * A canvas has to be drawn again when its width or the colour scheme changes.
 * @param {HTMLCanvasElement} canvas
 * @param {() => void} draw
 */
function onNewLook(canvas, draw) {
	new ResizeObserver(() => requestAnimationFrame(() => {
		if (canvas.width !== Math.floor(canvas.clientWidth * devicePixelRatio))
			draw();
	})).observe(canvas);
	matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
}

/**
 * @param {string} title
 * @param {HTMLElement[]} rows
 */
function titled(title, rows) {
	const frame = moveByArrows(element("div", "scroll", element("table", "", ...rows)));

	// The keyboard has to reach a listing to scroll it.
	if (!frame.querySelector("button"))
		frame.tabIndex = 0;
	return rows.length ? [element("h3", "", title), frame] : [];
}

/**
 * A button that is really disabled would lose the focus just when it has done its job.
 * @param {string} id
 * @param {boolean} isEnabled
 */
function setEnabled(id, isEnabled) {
	byId(id).setAttribute("aria-disabled", `${!isEnabled}`);
}
