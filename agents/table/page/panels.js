// The panels round a game: its lesson, the invitation, and its ending.

import { h, last } from "./dom.js";
import { ask, complain } from "./server.js";

export function told(frame) {
  return frame.news.map((news) => news.text).join(" ");
}

/** Resolves when the lesson is closed. `guide` starts the guided tile, if there is one. */
export function openLesson({ title, lesson }, room, scene, guide) {
  const step = ({ picture, title, text }) =>
    h("li", {}, picture && room.picture(picture, scene), h("div", {}, h("h3", {}, title), h("p", {}, text)));
  const controls =
    "Point at what is marked with ▼. By keyboard: the arrow keys or Tab to choose, " +
    "Enter to pick, Escape to go back.";
  const dialog = h(
    "dialog.paper.lesson",
    { role: "dialog", "aria-labelledby": "lesson-title" },
    h("h2", { id: "lesson-title", tabindex: -1 }, `How to play ${title}`),
    h("ol", {}, lesson.map(step)),
    h("p", {}, h("small", {}, controls)),
    h("div.close", {}, h("button.primary", {}, "Let's play"), guide && h("button", {}, "Play the guided tile")),
  );
  document.body.append(dialog);
  if (dialog.showModal) dialog.showModal();
  else dialog.setAttribute("open", ""); // before Safari 15.4 and Firefox 98
  dialog.querySelector("h2").focus();
  return new Promise((resolve) => {
    const [close, guided] = dialog.querySelectorAll("button");
    dialog.onclose = close.onclick = resolve;
    if (guided) guided.onclick = () => resolve(guide);
    dialog.onkeydown = (event) => event.key === "Escape" && resolve();
  }).then((next) => {
    dialog.close?.(); // which gives the focus back
    dialog.remove();
    if (guide && next === guide) guide();
  });
}

export function invitation({ invitation: code, absent, names }) {
  const address = `${location.origin}${location.pathname}?table=${code}`;
  const field = h("input", { readonly: true, value: address, onfocus: () => field.select() });
  async function copy(event) {
    field.select();
    await navigator.clipboard.writeText(address);
    event.target.textContent = "Copied";
  }
  const isLocal = ["localhost", "127.0.0.1", "[::1]"].includes(location.hostname);
  const note = isLocal && h("small", {}, "For other computers, start coop serve with --host.");
  const missing = `${absent.map((seat) => names[seat]).join(" and ")} ${absent.length > 1 ? "are" : "is"} not here.`;
  return h(
    "div.paper.invitation",
    {},
    h("label", {}, h("b", {}, `${missing} This link gives a seat:`), note, field),
    navigator.clipboard && h("button", { onclick: copy }, "Copy"),
  );
}

export function ending(table, frames, shown, draw, send, verdict) {
  const { won, scores, next, is_last, review, meanings } = table.ending;
  const { score, goal } = last(frames).scene;
  const rounds = scores.map((points, index) => h("li", {}, `Round ${index + 1}: `, h("b", {}, `${points}`)));
  const replays = scores.map((_, index) => {
    const label = scores.length > 1 ? `Round ${index + 1}` : "Download the replay";
    return h("button", { id: `download-${index + 1}`, onclick: () => download(index + 1) }, label);
  });
  const goOn = () => send("next", { at: table.at });
  return h(
    "section.paper.ending",
    { class: won ? "won" : "" },
    h("h2", {}, won ? "You won together!" : "Not this time", goal && h("small", {}, ` ${score} of ${goal}`)),
    review && stepper(frames.length - 1, shown, draw),
    h("p.news", {}, told(frames[shown]) || "The game begins."),
    verdict,
    scores.length > 1 && h("ul.rounds", {}, rounds),
    h(
      "div.buttons",
      {},
      next && h("button.primary", { onclick: goOn }, next),
      !next && !is_last && h("p", {}, "Waiting for the others…"),
      is_last && h("a.button.primary", { href: location.pathname }, "Choose another game"),
      review && scores.length === 1 && replays,
    ),
    review && scores.length > 1 && h("div.buttons", {}, "Download a replay:", replays),
    meanings?.length > 0 && h("b", {}, `↓ See below ${meanings[0].spec ? "the code, and how programs did with it" : "what your partner made of your words"}.`),
  );
}

function stepper(steps, shown, draw) {
  const button = (id, label, sign, step) => {
    const onclick = () => draw(Math.min(Math.max(step, 0), steps));
    return h("button.repeats", { id, "aria-label": label, onclick }, sign);
  };
  const slider = { id: "step", type: "range", max: steps, value: shown, "aria-label": "Step" };
  return h(
    "div.stepper",
    {},
    button("step-back", "Previous step", "←", shown - 1),
    h("input", { ...slider, onchange: (event) => draw(Number(event.target.value)) }),
    button("step-on", "Next step", "→", shown + 1),
    h("small", {}, `Step ${shown} of ${steps}`),
  );
}

async function download(round) {
  try {
    const { name, text } = await ask("replay", { round });
    h("a", { href: URL.createObjectURL(new Blob([text])), download: name }).click();
  } catch (error) {
    complain(error.message);
  }
}

export function dictionary({ title, note, parts, spec }, room) {
  const cell = ({ means, evidence }) => h("td", {}, means && h(evidence ? "b" : "span", {}, means), evidence && h("small", {}, evidence));
  const row = ([name, ...meanings]) => h("tr", {}, h("th", {}, room.word(name)), meanings.map(cell));
  const header = () => h("tr", {}, ["Word", "On a turn", "When invited"].map((name) => h("th", {}, name)));
  return h(
    "section.paper.meanings",
    {},
    h("h2", {}, title),
    h("small", {}, note),
    parts.map(({ when, rows }) => [when && h("h3", {}, when), h("table", {}, header(), rows.map(row))]),
    spec && h("p", {}, h("small", {}, `This partner is ${spec}`)),
  );
}

const standings = new WeakMap(); // by the screen that they belong to, which is drawn many times

/** The person's scores, and those of programs with the same partner and deals once they have played. */
export function programs(table) {
  if (standings.has(table)) return standings.get(table);
  const { scores } = table.ending;
  const sum = (points) => points.reduce((one, other) => one + other);
  function row({ name, way, scores }) {
    const who = h("th", {}, name, way && h("small", {}, `A program: ${way}`));
    return h("tr", { class: !way && "person" }, who, h("td", {}, scores.join(", ")), h("td", {}, h("b", {}, String(sum(scores)))));
  }
  const header = h("tr", {}, ["Player", "By round", "Tiles"].map((name) => h("th", {}, name)));
  const rows = h("table", {}, header, row({ name: "You", scores }));
  const waiting = h("p", { role: "status" }, "The programs are playing your deals…");
  ask("programs").then(
    (answer) => (rows.append(...answer.programs.map(row)), waiting.remove()),
    (error) => (waiting.textContent = error.message),
  );
  standings.set(table, h("section.paper.programs", {}, h("h2", {}, "The same partner, the same deals"), rows, waiting));
  return standings.get(table);
}
