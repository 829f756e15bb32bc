// Keeps a control that has just appeared or moved from taking a tap that was aimed at something else.
// A guarded part has the class `guarded`. Keys are left alone: focus stays with its own control.

const SETTLE_MS = 700;
const SLACK_PX = 4;

/** @type {WeakMap<Element, number>} */
const timers = new WeakMap();
/** @type {WeakMap<Element, number>} */
const settledAt = new WeakMap();

/** @param {Element} part */
export function unsettle(part) {
  part.classList.add("settling");
  settledAt.set(part, performance.now() + SETTLE_MS);
  clearTimeout(timers.get(part));
  timers.set(part, setTimeout(() => part.classList.remove("settling"), SETTLE_MS));
}

const places = () => new Map(Array.from(document.querySelectorAll(".guarded"), (part) => [part, part.getBoundingClientRect()]));

/**
 * Makes a change to the page, and unsettles whatever that moved. Nobody can scroll in between.
 * @param {() => void} change
 */
export function guarding(change) {
  const before = places();
  change();
  for (const [part, now] of places()) {
    const was = before.get(part);
    if (!was || Math.abs(now.top - was.top) + Math.abs(now.left - was.left) > SLACK_PX) unsettle(part);
  }
}

/**
 * Unsettles what lies under something that is about to go.
 * @param {Element} cover
 */
export function uncovering(cover) {
  const { top, bottom } = cover.getBoundingClientRect();
  for (const [part, place] of places()) if (place.top < bottom && place.bottom > top) unsettle(part);
}

/** @param {() => void} refused hears of each tap that is dropped */
export function guardTaps(refused) {
  let pressedAt = 0;
  addEventListener("pointerdown", (event) => (pressedAt = event.timeStamp), true);
  addEventListener("click", (event) => {
    const part = event.target instanceof Element && event.target.closest("button")?.closest(".guarded");
    const byPointer = event.detail > 0;
    // What counts is when the finger came down. Assistive tools may click with no press at all.
    const aimedAt = pressedAt || event.timeStamp;
    pressedAt = 0;
    if (!part || !byPointer || aimedAt >= (settledAt.get(part) ?? 0)) return;
    event.preventDefault();
    event.stopPropagation();
    refused();
  }, true);
}
