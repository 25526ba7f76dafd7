// One gesture is one choice. A click redraws the page, so the second half of a double click, a
// double tap or a held key would land on a control that the person has not yet seen.
// Only a button of the class `repeats`, as in the stepper, is meant to be pressed again and again.

const DOUBLE_MS = 600;
const NEAR_PX = 32;
const MOST_CLICKS = 3; // of one gesture, so that steady clicking is not ignored without end

let last = null; // the latest click of a gesture that began on a button or a link
let clicks = 0; // of that gesture; 0 until this page has had one

function continues(click) {
  if (!clicks) return click.detail > 1; // it began on the link that led here
  if (!last || clicks >= MOST_CLICKS) return false;
  if (!click.detail !== !last.detail) return false; // a key's click has no `detail`
  const distance = click.detail && Math.hypot(click.clientX - last.clientX, click.clientY - last.clientY);
  const isSoon = click.timeStamp - last.timeStamp < DOUBLE_MS || click.detail > last.detail;
  return isSoon && distance < NEAR_PX;
}

function onClick(click) {
  if (!click.isTrusted) return;
  if (continues(click) && !(click.target.matches(".repeats") && click.target.id === last?.target.id)) {
    click.preventDefault();
    click.stopPropagation();
    [last, clicks] = [click, clicks ? clicks + 1 : click.detail];
  } else {
    [last, clicks] = [click.target.closest("a, button") && click, 1];
  }
}

function onKey(event) {
  if (event.key !== "Enter" && event.key !== " ") last = null;
  else if (event.repeat && event.target.matches("a, button:not(.repeats), input")) event.preventDefault();
}

addEventListener("click", onClick, true);
addEventListener("keydown", onKey, true);
