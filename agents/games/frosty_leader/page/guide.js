// What is said at each of the person's steps in `guided_tile` of scene.py, and at its end.
// At a step with a `nudge` any move can be tried. At the others, only the wanted one is offered.

export function coaching(word, hasNotebook) {
  return [
    {
      text: "You lead, so only you see the tile: the order that the kids must stand in. Kid 3 belongs at the back, but all that you can say is a picture. None means anything yet, so pick any.",
      takesAny: true,
    },
    {
      text: `Robot had to guess, and played kid 3. Remember that${hasNotebook ? ", as the notebook does" : ""}. Now it is your turn. Kids 6 and 3 must swap, which takes a card from each of you: pick card 6, and invite Robot.`,
    },
    {
      text: "Robot must answer with kid 3, and it cannot see that. Which word brought kid 3 last time?",
      nudge: `That word means nothing to Robot yet. It played kid 3 when you said ${word}.`,
    },
    {
      text: `${word} now means kid 3 to you both. The lead has passed, and the new tile is hidden from you. Robot says ${word}: which kid should you move?`,
      nudge: `${word} has meant kid 3 twice. Pick card 3, and move that kid forward.`,
    },
    {
      text: "You have invented a word! A real partner may take one to mean a kid, a place or a card, so watch what follows it. Cards are few: complete every tile before they run out.",
    },
  ];
}
