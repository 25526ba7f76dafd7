// The panels round a game: its lesson, the invitation, and its ending.

import { h, last } from "./dom.js";
import { ask, complain } from "./server.js";

export function told(frame) {
  return frame.news.map((news) => news.text).join(" ");
}

/** Resolves when the lesson is closed. */
export function openLesson({ title, lesson }, room) {
  const step = ({ picture, title, text }) =>
    h("li", {}, picture && room.picture(picture), h("div", {}, h("h3", {}, title), h("p", {}, text)));
  const controls =
    "Point at what is marked with ▼. By keyboard: the arrow keys or Tab to choose, " +
    "Enter to pick, Escape to go back.";
  const dialog = h(
    "dialog.paper.lesson",
    { role: "dialog", "aria-labelledby": "lesson-title" },
    h("h2", { id: "lesson-title", tabindex: -1 }, `How to play ${title}`),
    h("ol", {}, lesson.map(step)),
    h("p", {}, h("small", {}, controls)),
    h("div.close", {}, h("button.primary", {}, "Let's play")),
  );
  document.body.append(dialog);
  if (dialog.showModal) dialog.showModal();
  else dialog.setAttribute("open", ""); // before Safari 15.4 and Firefox 98
  dialog.querySelector("h2").focus();
  return new Promise((resolve) => {
    dialog.onclose = dialog.querySelector("button").onclick = resolve;
    dialog.onkeydown = (event) => event.key === "Escape" && resolve();
  }).then(() => {
    dialog.close?.(); // which gives the focus back
    dialog.remove();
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

export function ending(table, frames, shown, draw, send) {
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
    meanings?.length > 0 && h("p", {}, "↓ See below what your partner made of your words."),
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

export function dictionary({ title, note, header, rows }) {
  const guess = ({ means, evidence }) => h("td", {}, means && h("b", {}, `“${means}”`), h("small", {}, evidence));
  const row = ([word, ...guesses]) => h("tr", {}, h("th", {}, word), guesses.map(guess));
  return h(
    "section.paper.meanings",
    {},
    h("h2", {}, title),
    h("small", {}, note),
    h("table", {}, h("tr", {}, header.map((name) => h("th", {}, name))), rows.map(row)),
  );
}
