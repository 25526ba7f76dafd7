// Building elements. Children that are strings become text, never markup.

const SVG_TAGS = new Set(["svg", "use", "text", "path"]);

/** `h("p.note", {id: "a", onclick}, ...children)`. False and null attributes and children go. */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (isGiven(value)) element.setAttribute(name, value === true ? "" : value);
  }
  element.classList.add(...classes);
  element.append(...children.flat(Infinity).filter(isGiven));
  return element;
}

function isGiven(value) {
  return value !== false && value !== null && value !== undefined;
}

/** One of the drawings in the `art.svg` files. */
export function art(name, classes = "") {
  return h("svg.art", { class: classes, "aria-hidden": "true" }, h("use", { href: `#${name}` }));
}

export function range(length) {
  return [...Array(length).keys()];
}

export function last(items) {
  return items[items.length - 1];
}

/** Disable every control, also those drawn later. Returns what undoes that, and gives the focus back. */
export function freeze() {
  const [controls, focused] = [document.getElementById("controls"), document.activeElement];
  controls.disabled = true;
  return () => {
    controls.disabled = false;
    focused.focus({ preventScroll: true });
  };
}

/** Replace the screen, and put the focus at its top. */
export function page(...children) {
  const controls = document.getElementById("controls");
  controls.replaceChildren(h("div.sheet", { tabindex: -1 }, children));
  controls.firstChild.focus();
  scrollTo(0, 0);
}
