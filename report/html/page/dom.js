// Elements, and the pieces that sections share. Text is never parsed as markup.

/** @typedef {Node | string | false | null | undefined} Child */

/** @param {Child[]} children */
function present(children) {
  return children.filter((child) => typeof child === "string" || child instanceof Node);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean>} attributes false leaves one out
 * @param {Child[]} children
 */
function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes))
    if (value !== false) made.setAttribute(name, value === true ? "" : String(value));
  made.append(...present(children));
  return made;
}

/**
 * @param {Element} parent
 * @param {Child[]} children
 */
function fill(parent, children) {
  parent.replaceChildren(...present(children));
}

/**
 * @param {Record<string, string | number | boolean>} attributes
 * @param {() => void} action
 * @param {Child[]} children
 */
function button(attributes, action, ...children) {
  const made = element("button", { type: "button", ...attributes }, ...children);
  made.addEventListener("click", action);
  return made;
}

/**
 * @param {HTMLElement} target
 * @param {Record<string, () => void>} actions by key
 */
function onKeys(target, actions) {
  target.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !(event.key in actions)) return;
    event.preventDefault();
    actions[event.key]();
  });
}

/**
 * Makes a list one stop of the Tab key, within which the arrow keys move.
 * @param {HTMLElement} list
 * @param {string} selector of its items
 */
function moveByArrows(list, selector) {
  const items = () => [.../** @type {NodeListOf<HTMLElement>} */ (list.querySelectorAll(selector))];
  /** @param {number} step */
  const move = (step) => {
    const all = items();
    const at = all.findIndex((item) => item === document.activeElement);
    all[clamp(at + step, 0, all.length - 1)]?.focus();
  };
  onKeys(list, {
    ArrowDown: () => move(1),
    ArrowUp: () => move(-1),
    Home: () => move(-Infinity),
    End: () => move(Infinity),
  });
  list.addEventListener("focusin", (event) => {
    if (event.target instanceof Element && event.target.matches(selector))
      for (const item of items()) item.tabIndex = item === event.target ? 0 : -1;
  });
}

/** @param {number} value @param {number} low @param {number} high */
function clamp(value, low, high) {
  return Math.max(low, Math.min(high, value));
}

/**
 * A share as a bar, with its interval as a whisker.
 * @param {number} share
 * @param {string} colour
 * @param {[number, number]} [interval]
 */
function shareBar(share, colour, interval) {
  const filled = element("span", { class: "filled" });
  filled.style.width = `${100 * clamp(share, 0, 1)}%`;
  filled.style.background = colour;
  const whisker = interval && element("span", { class: "whisker" });
  if (whisker) {
    whisker.style.left = `${100 * interval[0]}%`;
    whisker.style.width = `${100 * (interval[1] - interval[0])}%`;
  }
  return element("span", { class: "bar", "aria-hidden": "true" }, filled, whisker);
}

/** @param {string[]} notes */
function noteList(notes) {
  return notes.length > 0 && element("p", { class: "notes" }, notes.join(" "));
}

/** The line under a chart that tells what is pointed at, and otherwise how to use the chart. */
class Readout {
  /** @param {string} hint */
  constructor(hint) {
    this.hint = element("span", { class: "muted" }, hint);
    this.element = element("div", { class: "readout", role: "status" }, this.hint);
  }

  /** @param {Child[]} children none for the hint */
  show(...children) {
    fill(this.element, children.length ? children : [this.hint]);
  }
}
