// The guided tile. The server plays it by the real rules, and sends a screen for each step.

import { ask, complain } from "./server.js";

/** Resolves when it is finished or skipped. `show(screen, send)` draws a table. */
export async function playGuide(room, show) {
  const fetched = async (action = null) => (await ask("guide", { action })).screens;
  let [screens, step] = [await fetched(), 0];
  const lines = () => {
    const word = screens[1].frames.find((frame) => frame.note).note.word;
    return room.coaching(word, !!screens[0].notebook);
  };
  return new Promise((resolve) => {
    let isWaiting = false;

    function present(changes = {}) {
      const [screen, { text, nudge, takesAny }] = [screens[step], lines()[step]];
      const choices = nudge || takesAny ? screen.choices : leadingTo(screen.wanted, screen.choices);
      const caption = `Lesson, step ${step + 1} of ${screens.length}`;
      return show({ ...screen, caption, choices, coach: text, ...changes }, send);
    }

    async function send(name, { action } = {}) {
      if (name === "done") return resolve((step = null));
      if (isWaiting) return;
      const { nudge, takesAny } = lines()[step];
      if (takesAny) {
        isWaiting = true;
        screens = (await fetched(action).catch((error) => complain(error.message))) ?? screens;
        isWaiting = false;
        if (step === null) return;
      }
      const { wanted, first, frames } = screens[step];
      if (action !== wanted) return present({ coach: nudge ?? lines()[step].text, first: first + frames.length, frames: [] });
      step++;
      return present();
    }

    present();
  });
}

/** The part of a tree of choices that leads to one action. */
function leadingTo(action, node) {
  if (typeof node === "number") return node === action ? node : null;
  const options = Object.entries(node?.options ?? {}).map(([name, next]) => [name, leadingTo(action, next)]);
  const kept = options.filter(([, next]) => next !== null);
  return kept.length ? { ...node, options: Object.fromEntries(kept) } : null;
}
