// Words as pictures, what has followed each, and what they had been asking for.

import { art, h } from "../../page/dom.js";
import { token } from "../frosty_parade/scene.js";

const SIGNS = { forward: "←", back: "→", invite: "+", answer: "⇄", discard: "" };
const MOSTLY = 0.75;
const MOST_LISTED = 2; // of guesses, and of equally good steps

export function word(name) {
  return h("span.word", {}, art(`word-${name.toLowerCase()}`), h("span", {}, name));
}

function inWords({ kind, kid, place }) {
  if (kind === "discard") return "discard";
  return kind === "invite" || kind === "answer" ? `${kind} with kid ${kid} at ${place}` : `move kid ${kid} ${kind} from ${place}`;
}

/**
 * The kids and places that a follower has mostly played when it held a card for them, likeliest
 * first. There are none until one of them has been played twice.
 */
export function guesses(notes) {
  const named = ({ kid, place }) => (kid ? [`kid ${kid}`, `place ${place}`] : []);
  const tallies = [...new Set(notes.flatMap(named))].map((name) => {
    const chances = notes.filter((note) => note.held.flatMap(named).includes(name));
    return { name, times: chances.filter((note) => named(note).includes(name)).length, chances: chances.length };
  });
  const kept = tallies.filter(({ times, chances }) => times >= MOSTLY * chances);
  kept.sort((one, other) => other.times - one.times);
  return kept[0]?.times > 1 ? kept : [];
}

export function notebook(notes, { words }, { names, seat }) {
  const entry = (note) =>
    h(
      "span.entry",
      { role: "img", "aria-label": inWords(note), title: inWords(note) },
      note.kid ? [token(note.kid), note.place + SIGNS[note.kind]] : "discard",
    );
  function line(own, follower) {
    const theirs = own.filter((note) => note.seat === follower);
    const guess = ({ name, times, chances }) => h("span.usual", {}, h("b", {}, `${name}?`), ` ${times} of ${chances} ${chances > 1 ? "chances" : "chance"}`);
    const entries = h("div", {}, theirs.map(entry), follower !== seat && guesses(theirs).slice(0, MOST_LISTED).map(guess));
    return theirs.length > 0 && h("div.followed", {}, h("small", {}, names[follower]), entries);
  }
  const followers = [...[...names.keys()].filter((other) => other !== seat), seat];
  function row(name) {
    const own = notes.filter((note) => note.word === name);
    const lines = own.length ? followers.map((follower) => line(own, follower)) : h("small", {}, "not said yet");
    return h("li", { "data-word": name }, word(name), h("div", {}, lines));
  }
  return h(
    "section.paper.notebook",
    {},
    h("h2", {}, "Notebook", h("small", {}, " what followed each word")),
    h("ul", { tabindex: 0, "aria-label": "The notebook" }, words.map(row)),
    h("small", {}, "Kid, place, and ← → moved, + invited, ⇄ answered"),
  );
}

/** One of a recap's words: what it asked for, and what the follower did. */
export function verdict(said, { is_meant }, { names }) {
  const wanted = said.wanted.slice(0, MOST_LISTED).map(inWords).join(", or ");
  const others = said.wanted.length - MOST_LISTED;
  const did = said.was_met ? `✓ ${names[said.seat]} did so` : `✗ ${names[said.seat]} chose to ${inWords(said)}`;
  return h(
    "div.verdict",
    {},
    word(said.word),
    h(
      "div",
      {},
      h("p", {}, is_meant ? "asked for: " : "the tile needed: ", h("b", {}, wanted), others > 0 && ` (or ${others} more)`),
      h("p", { class: said.was_met ? "met" : "missed" }, did),
    ),
  );
}

export function recap(closed, table) {
  const rows = closed.words.map((said) => h("li", {}, verdict(said, closed, table)));
  return h(
    "div.recap",
    {},
    h("h2", {}, "The tile was", h("span", { role: "img", "aria-label": String(closed.tile) }, closed.tile.map(token))),
    rows.length > 0 && h("ol", { tabindex: 0, "aria-label": "What the leader's words asked for" }, rows),
  );
}
