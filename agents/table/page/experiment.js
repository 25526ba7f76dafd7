// An experiment's screens around its games.

import { art, h, page, range } from "./dom.js";
import { session } from "./server.js";
import { forgetAll, recall, remember } from "./storage.js";

/** The server renders the researcher's Markdown, and escapes any HTML in it. */
function prose(html) {
  const element = h("div.prose");
  element.innerHTML = html;
  element.querySelectorAll("a").forEach((anchor) => (anchor.target = "_blank"));
  return element;
}

function paper({ title, progress }, ...children) {
  document.title = title;
  const bar = progress !== undefined && h("progress", { value: progress, "aria-label": "Progress" });
  page(h("section.paper.narrow", {}, h("p.eyebrow", {}, title), bar, children));
}

/** Either button overrules the other, and only the server's answer says what is stored. */
export function showConsent(screen, send) {
  const choose = (name) => () => send(name, { time: Date.now() }, true);
  paper(
    screen,
    prose(screen.html),
    h(
      "div.buttons",
      {},
      h("button.primary", { onclick: choose("consent") }, "I agree to take part"),
      h("button", { onclick: choose("decline") }, "I do not agree"),
    ),
  );
}

export function showDeclined(screen) {
  forgetAll(draftKey());
  paper(
    screen,
    h("h1", {}, "Thank you"),
    h("p", {}, "You are not taking part, and nothing about you is stored."),
    screen.url
      ? h("a.button.primary", { href: screen.url }, "Return to the study site")
      : h("p", {}, "You can close this page."),
  );
}

export function showText(screen, send) {
  const next = h("button.primary", { onclick: () => send("next", { at: screen.at }) }, "Continue");
  paper(screen, prose(screen.html), next);
}

/** Each answer has a key of its own, so that a second tab overwrites no other. */
function draftKey(...place) {
  return `answers ${[session.token, ...place].join(" ")} `;
}

/** The browser keeps what has been entered until the server has it. */
export function showQuestions({ at, heading, questions, longest, ...screen }, send) {
  const answers = new Map(questions.map(({ name }) => [name, recall(draftKey(at, name)) ?? ""]));
  const fields = questions.map((question) =>
    asked(question, longest, answers.get(question.name), (answer) => {
      answers.set(question.name, answer);
      remember(draftKey(at, question.name), answer);
    }),
  );
  async function submit(event) {
    event.preventDefault();
    if (await send("answer", { at, answers: Object.fromEntries(answers) })) forgetAll(draftKey(at));
  }
  // Answers are final, so only the button sends them.
  const onkeydown = (event) => event.key === "Enter" && event.target.matches("input") && event.preventDefault();
  const form = h("form.questions", { onsubmit: submit, onkeydown }, fields, h("button.primary", {}, "Continue"));
  paper(screen, h("h1", {}, heading), form);
}

function asked({ name, text, scale, ends, choices, optional }, longest, given, keep) {
  const required = !optional;
  const option = (value) => {
    const radio = h("input", { type: "radio", name, value, required, checked: value === given });
    return h("label.chip", {}, radio, h("span", {}, value));
  };
  function clear() {
    field.querySelectorAll("input").forEach((radio) => (radio.checked = false));
    keep("");
  }
  let control;
  if (scale) control = h("div.scale", {}, range(scale).map((index) => option(String(index + 1))));
  else if (choices) control = h("div.chips", {}, choices.map(option));
  else control = textBox(h("textarea", { name, required, rows: 3, "aria-label": text }, given), longest);
  const field = h(
    "fieldset",
    { oninput: (event) => keep(event.target.value) },
    h("legend", {}, text, optional && h("small", {}, " (optional)")),
    control,
    ends && h("div.ends", {}, h("small", {}, `1: ${ends[0]}`), h("small", {}, `${scale}: ${ends[1]}`)),
    optional && (scale || choices) && h("button.clear", { type: "button", onclick: clear }, "Clear my answer"),
  );
  return field;
}

/** A text that is too long is not cut: the box says so, and the form is not sent. */
function textBox(box, longest) {
  const note = h("p.excess", { role: "status" });
  function count() {
    const length = [...box.value.trim()].length;
    note.textContent = length > longest ? `This has ${length} characters. Please shorten it to ${longest}.` : "";
    box.setCustomValidity(note.textContent);
  }
  box.addEventListener("input", count);
  count();
  return [box, note];
}

export function showDone(screen) {
  paper(
    screen,
    h("div.stars.large", {}, range(3).map(() => art("star", "earned"))),
    prose(screen.html),
    h("p", {}, "Your completion code:"),
    h("p.code", {}, screen.code),
    screen.url && h("a.button.primary", { href: screen.url }, "Submit and finish"),
  );
}
