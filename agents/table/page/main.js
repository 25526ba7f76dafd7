// Shows the screen that the server names, and sends what the person does there.

import { freeze, h, page } from "./dom.js";
import { showConsent, showDeclined, showDone, showQuestions, showText } from "./experiment.js";
import "./gestures.js";
import { showInvitation, showLobby } from "./lobby.js";
import { ask, complain, session, sleep } from "./server.js";
import { recall, remember } from "./storage.js";
import { showTable } from "./table.js";

const STALE = 409;
const BLIND_MS = 300; // no answer is shown sooner, or its delay would tell partners apart
const SCREENS = {
  lobby: showLobby,
  invitation: showInvitation,
  table: showTable,
  consent: showConsent,
  declined: showDeclined,
  text: showText,
  questions: showQuestions,
  done: showDone,
};

let link = Object.fromEntries(new URLSearchParams(location.search));
let offered = null; // the link that goes with a new token, until the person acts
let pending = null; // the request that is under way

/**
 * Send a request, and show the screen that comes back. Resolves to whether it did. While one is
 * under way, the controls are disabled, unless it is one of those that overrule each other.
 */
async function send(name, body = {}, overrules = false) {
  if (pending && !overrules) return false;
  const request = (pending = { name });
  document.body.setAttribute("aria-busy", "true");
  complain("");
  const thaw = overrules ? null : freeze();
  if (offered) accept();
  if (overrules) remember(declineKey(), name === "decline" ? String(body.time) : null);
  const earliest = sleep(BLIND_MS);
  const answer = ask(name, { link, ...body }, () => pending === request).catch(catchUp);
  const screen = await answer.catch((error) => ({ error }));
  if (screen?.participant) await earliest;
  if (pending !== request) return false;
  pending = null;
  thaw?.();
  document.body.removeAttribute("aria-busy");
  if (screen.error) {
    if (document.querySelector(".sheet")) complain(screen.error.message);
    else page(h("section.paper.narrow", {}, h("h1", {}, "Sorry"), h("p", {}, screen.error.message)));
    return false;
  }
  if (name === "decline") remember(declineKey(), null);
  if (screen.token) [offered, session.token] = [screen.link, screen.token];
  if (screen.screen === "declined") remember(storageKeys()[0], null);
  document.querySelector("footer").textContent = screen.participant ? `Your id: ${screen.participant}` : "";
  await SCREENS[screen.screen](screen, send);
  return true;
}

/** After a stale request, as from a second tab, show where play really is. */
async function catchUp(error) {
  if (error.status !== STALE) throw error;
  const screen = await ask("screen", { link });
  complain("This page was behind. It has caught up.");
  return screen;
}

/**
 * Keep the token before it is first used, so that a lost answer cannot lose the seat. The address
 * never has it, so a copied link opens no seat.
 */
function accept() {
  const isNewTable = offered.table !== link.table;
  [link, offered] = [offered, null];
  session.token = storedToken() ?? session.token; // another tab may have acted first
  history[isNewTable ? "pushState" : "replaceState"](history.state, "", `?${new URLSearchParams(link)}`);
  remember(storageKeys()[0], session.token);
}

function storageKeys() {
  return Object.entries(link).map(([name, value]) => `seat ${name}=${value.trim().toLowerCase()}`);
}

/** A decline is kept until it is answered, so that a reload cannot lose it. */
function declineKey() {
  return `decline ${session.token}`;
}

function storedToken() {
  return storageKeys().map((key) => recall(key)).find(Boolean);
}

/** The pages of experiments of format 1 did not file a token by its site. */
function olderToken() {
  if (typeof history.state === "string") history.replaceState({ token: history.state }, "");
  return history.state?.token ?? storageKeys().map((key) => recall(key, "")).find(Boolean);
}

session.token = storedToken() ?? olderToken() ?? "";
addEventListener("popstate", () => location.reload());
const declinedAt = recall(declineKey());
if (declinedAt) send("decline", { time: Number(declinedAt) }, true);
else send("screen");
