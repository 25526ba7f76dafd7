// Frosty Parade's drawings. A kid is known by a number and a hat, as well as by a colour.

import { art, h } from "../../page/dom.js";
import { picture as framed, target } from "../../page/pieces.js";

function drawnKid(number, viewBox, ...parts) {
  const uses = [...parts, "kid-head", `hat-${number}`].map((id) => h("use", { href: `#${id}` }));
  return h("svg.kid", { class: `kid-${number}`, viewBox, "aria-hidden": "true" }, uses);
}

export function kid(number) {
  const drawing = drawnKid(number, "0 0 80 125", "kid-body");
  drawing.append(h("text", { x: 40, y: 99 }, String(number)));
  return drawing;
}

export function token(number) {
  return h("span.token", { class: `kid-${number ?? "unknown"}` }, h("b", {}, String(number ?? "?")));
}

export function card(name) {
  if (name === "hidden") return h("span.face.back", {}, art("snowflake"));
  if (name === "wild") return h("span.face.wild", {}, art("star"), "wild");
  return h("span.face.portrait", { class: `kid-${name}` }, drawnKid(name, "0 0 80 64"), h("b", {}, name));
}

export function label(name) {
  return { hidden: "a face-down card", wild: "wild card" }[name] ?? `card of kid ${name}`;
}

/** `unseen` stands in the place of a tile that this seat may not see. */
export function board({ parade, tile, invited, score, goal, places }, touched, mood, unseen) {
  const isComplete = mood === "cheering" || score === goal;
  const order = isComplete ? parade : tile;
  const wanted = order?.map((number, place) =>
    h("span.wanted", { class: parade[place] === number && "matched" }, token(number)),
  );
  const kids = parade.map((number, place) => {
    const description = `kid ${number}, place ${places?.[place] ?? place + 1}`;
    const tag = number === invited && h("span.tag", {}, "swap?");
    const piece = target(`kid ${number}`, description, "slides", kid(number), tag);
    piece.dataset.pickedWith = `card ${number}`;
    return piece;
  });
  const moved = [...parade.keys()].filter((place) => touched.includes(`kid ${parade[place]}`));
  return h(
    "section.street",
    { "aria-label": "The parade" },
    art("winter-hills", "backdrop"),
    order
      ? h("div.line.tile", { role: "img", "aria-label": `The tile: ${order}` }, h("b", {}, isComplete ? "Done!" : "Tile"), wanted)
      : h("div.tile.face-down", {}, unseen),
    h("div.line.parade", {}, art("frosty"), kids),
    places && h("div.line.places", { "aria-hidden": "true" }, h("small", {}, "Place"), parade.map((_, place) => h("b", {}, places[place]))),
    tradeArrow(moved, parade.length),
  );
}

/** An arc under the two kids who have just traded places. */
function tradeArrow(places, kids) {
  const [from, to] = places.map((place) => 100 * place + 150);
  const head = (x) => `M${x - 9} 14L${x} 3L${x + 9} 14`;
  const arc = `M${from} 3C${from} 34 ${to} 34 ${to} 3${head(from)}${head(to)}`;
  const frame = { viewBox: `0 0 ${100 * kids + 100} 32`, preserveAspectRatio: "none" };
  return h("svg.trade", { ...frame, "aria-hidden": "true" }, places.length === 2 && h("path", { d: arc }));
}

export function picture(name) {
  const small = (face) => h("span.card", {}, card(face));
  const pictures = {
    cover: () => [art("frosty"), kid(1), kid(4), kid(3)],
    tile: () => h("div.stack", {}, h("div", {}, [3, 1, 2].map(token)), h("div", {}, [3, 1, 2].map(kid))),
    move: () => [small("2"), kid(1), "⇄", kid(2)],
    swap: () => [small("1"), "⇄", small("4")],
    cards: () => [small("hidden"), small("wild")],
  };
  return framed("snowy", pictures[name]());
}
