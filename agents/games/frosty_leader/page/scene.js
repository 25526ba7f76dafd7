// Follow the Leader's drawings: Frosty Parade's, with a crown and words.

import { art, h } from "../../page/dom.js";
import { picture as framed } from "../../page/pieces.js";
import * as frosty from "../frosty_parade/scene.js";
import { guesses, word } from "./notebook.js";

export { coaching } from "./guide.js";
export { notebook, recap, verdict, word } from "./notebook.js";
export const { card, label } = frosty;

function bubble(text) {
  return h("span.bubble", {}, text);
}

/** Where the leader has the tile, a follower has the word that it heard. Without `words`, that is a number. */
export function board(scene, touched, mood) {
  const heard = scene.word ? ["The leader says", bubble(scene.words ? word(scene.word) : scene.word)] : "Only the leader sees the tile";
  return frosty.board(scene, touched, mood, [art("crown"), heard]);
}

/** The face of a button that says a word, with what others have mostly done on it. */
export function choice(name, scene, notes, seat) {
  if (!scene.words?.includes(name)) return name;
  const usual = guesses(notes.filter((note) => note.word === name && note.seat !== seat));
  return [word(name), usual.length === 1 && h("small", {}, `${usual[0].name}?`)];
}

export function badges({ leader }, seat) {
  return seat === leader && h("span.badge.leads", {}, art("crown"), h("span", {}, "leads"));
}

export function picture(name, scene) {
  const crowned = () => h("span.crowned", {}, art("crown"), frosty.kid(5));
  const pictures = {
    cover: () => [crowned(), bubble([art("word-fish"), art("word-moon")]), frosty.kid(6)],
    leader: () => [crowned(), frosty.token(null), frosty.kid(2)],
    word: () => [crowned(), bubble(scene.words ? word("Fish") : "Word 3")],
    silence: () => [crowned(), bubble("…")],
  };
  return name in pictures ? framed("snowy dusk", pictures[name]()) : frosty.picture(name);
}
