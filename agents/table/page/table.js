// The table. It plays the server's frames one by one, and then offers the server's choices.

import { art, h, last, page, range } from "./dom.js";
import { playGuide } from "./guide.js";
import { dictionary, ending, invitation, openLesson, programs, told } from "./panels.js";
import { roomOf, target } from "./pieces.js";
import { ask, attempt, complain, session, sleep } from "./server.js";
import { recall, remember } from "./storage.js";

const PACE_MS = 1100; // between frames, whatever time a partner took to think
const POLL_MS = 700;
const STAY_MS = 5000; // between the requests that keep a seat during the guided tile
const ARROWS = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 };

let table; // the server's latest description
let room; // the game's drawings
let send;
let frames = []; // of this game so far, one a step
let earlier = null; // the notebook's notes from earlier rounds, if there is a notebook
let goOn = null; // what ends the pause in which a recap is read
let shown = 0; // the frame on the screen
let isSettled = false; // false while new frames are still being played
let picks = []; // what has been pointed at, towards a move
let offeredAt = 0;

export async function showTable(screen, sender) {
  const isNewGame = screen.first === 0;
  if (screen.at !== table?.at || screen.coach) picks = []; // a half-made move outlasts a friend's coming and going
  [table, send, room] = [screen, sender, await roomOf(screen.room)];
  frames = [...frames.slice(0, screen.first), ...screen.frames];
  [isSettled, goOn] = [false, null];
  if (isNewGame) earlier = screen.notebook;
  if (screen.people.length > 1) watch(screen);
  if (isNewGame) await begin();
  if (table !== screen) return;
  for (let index = isNewGame ? screen.resume : screen.first; index < frames.length; index++) {
    document.getElementById("spoken").textContent = told(frames[index]);
    const moments = [
      ...(touchedIn(frames[index]).includes("score") ? ["cheering"] : []),
      ...(index < frames.length - 1 ? [""] : []),
    ];
    for (const mood of moments) {
      draw(index, mood);
      await (mood && hasRecapToRead(frames[index]) ? pause() : sleep(PACE_MS));
      if (table !== screen) return;
    }
  }
  [isSettled, offeredAt] = [true, performance.now()];
  draw(frames.length - 1);
}

async function begin() {
  document.title = table.title;
  page(h("div.table"));
  draw(table.resume);
  if (table.can_leave) remember("last table", new URLSearchParams(location.search).get("table"));
  if (table.coach) return;
  // Two participants may share a browser, and each is to have the guided tile.
  const key = `lesson ${table.id}${table.has_guide && table.participant ? session.token : ""}`;
  if (!recall(key) && table.has_guide) {
    await guide(() => remember(key, "seen"));
  } else if (!recall(key) || (table.teach && table.resume === 0)) {
    await openLesson(table, room, frames[0].scene);
    remember(key, "seen");
  }
}

async function guide(whenOver) {
  const [real, sender] = [table, send];
  const stay = real.people.length > 1 && setInterval(() => attempt("screen", { at: real.at }), STAY_MS);
  await playGuide(room, showTable).catch((error) => complain(error.message));
  clearInterval(stay);
  whenOver?.();
  picks = [];
  await sender("screen");
}

/** The last tile's recap is shown with the ending instead. */
function hasRecapToRead({ recap, actor }) {
  return recap?.words.length > 0 && actor !== null;
}

function pause() {
  return new Promise((resolve) => {
    goOn = resolve;
    draw(shown, "cheering");
  }).then(() => (goOn = null));
}

/** Once the game is over: the recap of the tile that a follower could not see in this frame. */
function hindsight(index) {
  const step = Math.min(index, frames.length - 2);
  const end = frames.findIndex(({ recap }, at) => recap && at - recap.steps <= step && step < at);
  if (end < 0) return {};
  const { recap } = frames[end];
  return { recap, said: recap.words.find((said) => end - recap.steps + said.index === index) };
}

function notesSoFar() {
  return earlier ? [...earlier, ...frames.slice(0, shown + 1).flatMap((frame) => frame.note ?? [])] : [];
}

/** Beside other people, ask until something has changed. Asking also shows that this one is here. */
async function watch(screen) {
  while (table === screen) {
    await sleep(POLL_MS);
    const now = await ask("screen", { at: screen.at }).catch(() => location.reload());
    if (table !== screen || !now) return;
    if (now.screen !== "table") return location.reload();
    const hasChanged = now.at !== screen.at || String(now.absent) !== String(screen.absent);
    if (hasChanged && isSettled) return showTable(now, send);
  }
}

function touchedIn(frame) {
  return frame.news.flatMap((news) => news.touched);
}

/** A point is drawn in the mood "cheering" first, so that it is seen before play goes on. */
function draw(index = shown, mood = "") {
  shown = index;
  const frame = frames[index];
  const touched = touchedIn(frame);
  const others = range(table.names.length).filter((seat) => seat !== table.seat);
  const old = document.querySelector(".table");
  const places = placesOf(old);
  const focused = document.activeElement.id;
  const wasOpen = old.querySelector("details")?.open ?? (!earlier && matchMedia("(min-width: 900px)").matches);
  const scrolled = old.querySelector(".notebook ul")?.scrollTop;
  const isOver = isSettled && last(frames).actor === null;
  const { recap, said } = isOver ? hindsight(index) : {};
  const isSameTile = recap && frame.scene.score === frames[Math.min(index, frames.length - 2)].scene.score;
  const scene = isSameTile ? { ...frame.scene, tile: recap.tile } : frame.scene;
  const hasFinale = isOver && index === frames.length - 1 && (table.coach || table.ending.meanings?.length);
  const fresh = h(
    "div.table",
    { class: `${table.room} ${mood}`, "data-at": isSettled && table.at },
    header(frame.scene),
    h(
      "div.play",
      {},
      table.invitation && invitation(table),
      h("div.others", { class: others.length > 1 && "crowded" }, others.map((seat) => seatPanel(frame, seat))),
      room.board(scene, touched, mood),
      middle(frame, said && room.verdict(said, recap, table)),
      !hasFinale && seatPanel(frame, table.seat),
      isSettled && table.ending?.meanings?.map((found) => [found.spec && programs(table), dictionary(found, room)]),
      recap?.words.length > 0 && h("section.paper", {}, room.recap(recap, table)),
    ),
    h("aside", {}, earlier && room.notebook(notesSoFar(), scene, table), !table.coach && cardsLeft(scene, wasOpen), log()),
  );
  old.replaceWith(fresh);
  if (scrolled) fresh.querySelector(".notebook ul").scrollTop = scrolled;
  for (const name of touched) piecesCalled(name).forEach((piece) => piece.classList.add("touched"));
  if (fresh.querySelector(".prompt")) offer(frame);
  slideFrom(places);
  if (!document.querySelector("dialog[open]")) {
    const first = fresh.querySelector(".marked") ?? fresh.querySelector(".choice, .primary");
    (document.getElementById(focused) ?? first)?.focus({ preventScroll: true });
  }
}

function middle(frame, verdict) {
  if (goOn) return h("section.paper.ending.paused", {}, room.recap(frame.recap, table), h("button.primary", { onclick: goOn }, "Go on"));
  return isSettled && table.ending ? ending(table, frames, shown, draw, send, verdict) : h("div.prompt");
}

function header({ score, goal, deck }) {
  const stars = range(goal).map((index) => art("star", index < score ? "earned" : ""));
  const standing = h(
    "div.standing",
    {},
    h("div.stars", { role: "img", "aria-label": `${score} of ${goal}` }, stars),
    h("p", {}, `${deck} to draw`),
  );
  return h(
    "header",
    {},
    h("div", {}, h("h1", {}, table.title), h("p", {}, table.caption)),
    goal && standing,
    h(
      "nav",
      {},
      table.coach
        ? h("button.quiet", { onclick: () => send("done") }, "Skip the lesson")
        : h("button.quiet", { onclick: () => openLesson(table, room, frames[0].scene, table.has_guide && guide) }, "Rules"),
      table.can_leave && h("a.button.quiet", { href: location.pathname }, "Leave"),
    ),
  );
}

function seatPanel({ scene, actor }, seat) {
  const isOwn = seat === table.seat;
  const name = table.names[seat];
  const latest = last(newsSoFar().filter((news) => news.seat === seat));
  const cards = (scene.hands?.[seat] ?? []).map((card, place) => {
    const attributes = { role: "img", "aria-label": room.label(card) };
    if (!isOwn) return h("span.card", attributes, room.card(card));
    const piece = target(`card ${card}`, room.label(card), "card", room.card(card));
    piece.dataset.place = place;
    return piece;
  });
  const avatar = art(table.people.includes(seat) ? "person" : "program", "avatar");
  return h(
    "section.seat",
    { class: `${isOwn ? "own" : ""} ${seat === actor ? "acting" : ""}`, "aria-label": name },
    h(
      "div.who",
      {},
      target(`seat ${seat}`, name, "plate", avatar, h("b", {}, name)),
      room.badges?.(scene, seat),
      table.absent?.includes(seat) && h("span.badge.absent", {}, "not here"),
    ),
    h("div.hand", {}, cards),
    !isOwn && h("p.latest", {}, latest?.text),
  );
}

function cardsLeft({ piles }, open) {
  if (!piles) return null;
  const cards = Object.keys(Object.values(piles)[0]);
  const heading = (card) => h("th", { "aria-label": room.label(card) }, h("span.card", {}, room.card(card)));
  const row = ([name, counts]) =>
    h("tr", {}, h("th", {}, name), cards.map((card) => h("td", {}, String(counts[card] ?? ""))));
  return h(
    "details.paper.piles",
    { open },
    h("summary", {}, "Cards still to draw"),
    h("table", {}, h("tr", {}, h("td"), cards.map(heading)), Object.entries(piles).map(row)),
  );
}

function newsSoFar() {
  return frames.slice(0, shown + 1).flatMap((frame) => frame.news);
}

function log() {
  const texts = ["The game begins.", ...newsSoFar().map((news) => news.text)];
  const lines = texts.map((text) => h("li", {}, text));
  const list = h("ol", { reversed: true, tabindex: 0, "aria-label": "Moves, latest first" }, lines.reverse());
  return h("section.paper.log", {}, h("h2", {}, "What has happened"), list);
}

/** Mark what can be pointed at next. A choice that the scene does not draw becomes a button. */
function offer(frame) {
  const bar = document.querySelector(".prompt");
  bar.append(h("p.news", {}, told(frame)));
  if (isSettled && table.coach) {
    bar.append(h("p.coach", { id: "coach" }, table.coach));
    document.getElementById("spoken").textContent = `${told(frame)} ${table.coach}`;
    if (!table.choices) return bar.append(h("button.primary", { onclick: () => send("done") }, "Play for real"));
  }
  if (!isSettled || !table.choices) {
    const name = frame.actor === table.seat || frame.actor === null ? "" : table.names[frame.actor];
    bar.append(h("h2", {}, name && `${name} is to play…`));
    return;
  }
  const choice = picks.reduce((node, pick) => node.options[pick.name], table.choices);
  const buttons = h("div.buttons");
  for (const { name, place } of picks) {
    const piece = piecesCalled(name).find((piece) => piece.dataset.place === place);
    piece?.classList.add("picked");
    document.querySelector(`[data-picked-with="${CSS.escape(name)}"]`)?.classList.add("picked");
  }
  for (const [name, next] of Object.entries(choice.options)) {
    const pieces = piecesCalled(name);
    const face = room.choice?.(name, frame.scene, notesSoFar(), table.seat) ?? name;
    if (!pieces.length) buttons.append(h("button.choice", { onclick: () => pick({ name }, next) }, face));
    for (const piece of pieces) {
      piece.disabled = false;
      piece.classList.add("marked");
      piece.setAttribute("aria-describedby", "asked");
      piece.onclick = () => pick({ name, place: piece.dataset.place }, next);
    }
  }
  buttons.classList.toggle("minor", !picks.length && !!document.querySelector(".marked"));
  if (picks.length) {
    buttons.append(h("button.quiet", { onclick: undo }, "Cancel"));
    allowAnotherCard();
  }
  bar.classList.add("yours");
  bar.append(h("h2", { id: "asked" }, choice.prompt), buttons);
}

/** A pointer can put the picked card down, or go straight to another. */
function allowAnotherCard() {
  for (const piece of document.querySelectorAll(".hand .piece:disabled")) {
    const { target: name, place } = piece.dataset;
    const next = table.choices.options[name];
    if (typeof next !== "object") continue;
    Object.assign(piece, { disabled: false, tabIndex: -1 });
    piece.onclick = () => {
      picks = piece.classList.contains("picked") ? [] : [{ name, place }];
      draw();
    };
  }
}

function pick(what, next) {
  if (typeof next === "object") {
    picks.push(what);
    draw();
  } else {
    const seconds = Math.round(performance.now() - offeredAt) / 1000;
    send("move", { at: table.at, action: next, seconds });
  }
}

function undo() {
  picks.pop();
  draw();
}

function piecesCalled(name) {
  return [...document.querySelectorAll("[data-target]")].filter((piece) => piece.dataset.target === name);
}

function placesOf(parent) {
  const pieces = [...parent.querySelectorAll(".slides")];
  return pieces.map((piece) => [piece.dataset.target, piece.offsetLeft]);
}

/** Pieces that have changed places walk there. */
function slideFrom(places) {
  if (matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  for (const [name, left] of places) {
    const [piece] = piecesCalled(name);
    const shift = left - piece.offsetLeft;
    if (!shift) continue;
    const path = [`${shift}px 0`, `${shift / 2}px ${shift > 0 ? -16 : 10}px`, "0 0"];
    piece.animate({ translate: path }, { duration: 600, easing: "ease-in-out" });
  }
}

addEventListener("keydown", (event) => {
  if (!document.querySelector(".prompt.yours") || document.querySelector("dialog[open], #controls:disabled")) return;
  if (event.key === "Escape" && picks.length) undo();
  const isOwnKey = event.altKey || event.metaKey || event.target.matches("input, ol, ul");
  if (event.key in ARROWS && !isOwnKey) {
    const stops = [...document.querySelectorAll(".marked, .prompt button")];
    const next = stops.indexOf(document.activeElement) + ARROWS[event.key];
    (next < 0 ? last(stops) : stops[next % stops.length]).focus();
    event.preventDefault();
  }
});

addEventListener("pagehide", () => table?.people.length > 1 && attempt("leave", {}, true));
