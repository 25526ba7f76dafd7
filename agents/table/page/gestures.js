// One gesture is one choice. A click redraws the page, so the second half of a double click, a
// double tap or a held key would land on a control that the person has not yet seen.
// Only a button of the class `repeats`, as in the stepper, is meant to be pressed again and again.

const DOUBLE_MS = 600;
const NEAR_PX = 32;

let last = null; // the latest click of a gesture that began on a button or a link

function continues(click) {
  if (!last || !click.detail !== !last.detail) return false; // a key's click has no `detail`
  const distance = click.detail && Math.hypot(click.clientX - last.clientX, click.clientY - last.clientY);
  const isSoon = click.timeStamp - last.timeStamp < DOUBLE_MS || click.detail > last.detail;
  return isSoon && distance < NEAR_PX;
}

function onClick(click) {
  if (!click.isTrusted) return;
  if (continues(click) && !(click.target.matches(".repeats") && click.target.id === last.target.id)) {
    click.preventDefault();
    click.stopPropagation();
    last = click;
  } else {
    last = click.target.closest("a, button") && click;
  }
}

function onKey(event) {
  if (event.key !== "Enter" && event.key !== " ") last = null;
  else if (event.repeat && event.target.matches("a, button:not(.repeats), input")) event.preventDefault();
}

addEventListener("click", onClick, true);
addEventListener("keydown", onKey, true);
