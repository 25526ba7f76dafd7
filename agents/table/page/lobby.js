// Choosing a game and partners, and accepting an invitation.

import { h, page, range } from "./dom.js";
import { roomOf } from "./pieces.js";
import { ask, complain } from "./server.js";
import { recall, remember } from "./storage.js";

const FRIEND = "friend";

export async function showLobby({ games, rounds, notice }, send) {
  const rooms = await Promise.all(games.map((game) => roomOf(game.room)));
  const [variants, seats, partners] = [h("div.chips"), h("div.chips"), h("div.partners")];
  const levels = h("div.chips");
  const challenge = field("Challenge", levels, showPartners);
  const company = field("Partners", partners, ({ target }) => (wanted[[...partners.children].indexOf(target)] = target.value));
  const start = h("button.primary");
  const form = h(
    "form.lobby",
    { onsubmit: submit },
    h(
      "fieldset.covers",
      { onchange: listVariants },
      h("legend.unseen", {}, "Game"),
      games.map((game, index) => cover(game, index, rooms[index])),
    ),
    h(
      "div.paper.settings",
      {},
      field("Version", variants, listSeats),
      field("Players", seats, listPartners),
      field("Rounds", h("div.chips", {}, chips("rounds", rounds, 3))),
      challenge,
      company,
      start,
    ),
  );
  const chosen = (name) => new FormData(form).get(name);
  const wanted = []; // the partners that were picked, which stay wherever they are offered
  let latestRequest;

  function listVariants() {
    const { ids } = games[chosen("game")];
    const options = ids.map(({ id, name, summary }, index) =>
      chip("id", id, index === 0, h("b", {}, name), h("small", {}, summary)),
    );
    variants.replaceChildren(...options);
    listSeats();
  }

  function listSeats() {
    const { players } = games[chosen("game")].ids.find(({ id }) => id === chosen("id"));
    seats.replaceChildren(...chips("players", players, Number(chosen("players"))));
    listPartners();
  }

  async function listPartners() {
    const players = Number(chosen("players"));
    const request = ask("partners", { id: chosen("id"), players });
    latestRequest = request;
    Object.assign(start, { disabled: true, textContent: "Getting ready…" });
    const answer = await request.catch((error) => complain(error.message));
    if (!answer || request !== latestRequest) return;
    partners.replaceChildren(...range(players - 1).map((index) => partnerMenu(index, answer.agents, wanted[index])));
    const level = chosen("level") ?? "";
    const option = (value, name, clue) => chip("level", value, value === level, h("b", {}, name), h("small", {}, clue));
    const codes = answer.levels.map(({ name, clue }, index) => option(String(index), `Crack a code: ${name}`, clue));
    levels.replaceChildren(...(codes.length ? [option("", "Invent a language", "with the partner below"), ...codes] : []));
    showPartners();
    Object.assign(start, { disabled: false, textContent: "Deal the cards" });
  }

  /** A code to crack comes with its own partner. */
  function showPartners() {
    challenge.hidden = !levels.children.length;
    company.hidden = !!chosen("level");
  }

  function submit(event) {
    event.preventDefault();
    remember("last game", chosen("game"));
    const level = chosen("level") ? Number(chosen("level")) : null;
    const others = level === null ? new FormData(form).getAll("partner") : [];
    send("open", {
      id: chosen("id"),
      rounds: Number(chosen("rounds")),
      level,
      partners: others.map((value) => (value === FRIEND ? null : Number(value))),
    });
  }

  const motto = h("p", {}, "Card games that you win or lose together.");
  const code = recall("last table");
  const isOpen = code && code !== new URLSearchParams(location.search).get("table");
  const back = isOpen && h("a.button.quiet", { href: `?table=${code}` }, "Back to your last table");
  page(h("header.welcome", {}, h("h1", {}, "Pull up a chair"), motto, back), form);
  complain(notice);
  showPartners();
  listVariants();
}

function cover(game, index, room) {
  return h(
    "label.cover",
    {},
    h("input.unseen", { type: "radio", name: "game", value: index, checked: index === Number(recall("last game") ?? 0) }),
    room.picture("cover"),
    h("span", {}, h("b", {}, game.title), h("small", {}, game.pitch)),
  );
}

function field(legend, content, onchange = null) {
  return h("fieldset", { onchange }, h("legend", {}, legend), content);
}

function chips(name, values, preferred) {
  const first = values.includes(preferred) ? preferred : values[0];
  return values.map((value) => chip(name, value, value === first, String(value)));
}

function chip(name, value, checked, ...label) {
  return h("label.chip", {}, h("input", { type: "radio", name, value, checked }), h("span", {}, label));
}

function partnerMenu(index, agents, wanted) {
  const option = (value, name) => h("option", { value, selected: value === wanted }, name);
  return h(
    "select",
    { name: "partner", "aria-label": `Partner ${index + 1}` },
    h("optgroup", { label: "Computer" }, agents.map(({ number, name }) => option(String(number), name))),
    h("optgroup", { label: "Person" }, option(FRIEND, "A friend, by a link")),
  );
}

export async function showInvitation({ title, pitch, room }, send) {
  page(
    h(
      "section.paper.narrow",
      {},
      (await roomOf(room)).picture("cover"),
      h("h1", {}, `You are invited to ${title}`),
      h("p", {}, pitch),
      h("button.primary", { onclick: () => send("join") }, "Take a seat"),
    ),
  );
}
