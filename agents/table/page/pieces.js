// What the games' `scene.js` files share. Each of those exports:
//   board(scene, touched, mood)   the middle of the table
//   card(name)                    the face of a card, and `label(name)`, its name in words
//   badges(scene, seat)           optional: what to show beside a seat's name
//   picture(name, scene)          "cover", and those that its lesson names
// A game with words also has `word`, `choice`, `notebook`, `recap`, `verdict` and `coaching`.
// A scene has `hands`, `score`, `goal`, `deck` and `piles`, which `table.js` draws.

import { h } from "./dom.js";

/** Something that can be pointed at. The table enables it when a legal move goes through it. */
export function target(name, label, classes, ...children) {
  const attributes = { "data-target": name, "aria-label": label, class: classes, disabled: true };
  return h("button.piece", attributes, children);
}

export function picture(classes, ...children) {
  return h("div.picture", { class: classes, "aria-hidden": "true" }, children);
}

const TEXT_ONLY = {
  board: (scene) => h("pre.paper", {}, scene.text),
  picture: () => picture(""),
};

/** A game that has no drawings is played from its text. */
export async function roomOf(name) {
  return name ? import(`../games/${name}/scene.js`) : TEXT_ONLY;
}
