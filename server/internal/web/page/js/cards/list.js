// The stack of cards. New ones join at the end, so that they move no other.

/** @import {Request} from "../types.js" */
import { el, inAddress, keyedList, show } from "../lib/dom.js";
import { store } from "../live/store.js";
import { count } from "../text/format.js";
import { cardView } from "./card.js";

const MOST_CARDS = 40;

/** @param {string} [sessionId] only this session's */
export function cardList(sessionId) {
  const cards = el("div", "cards");
  const overflow = el("p", "hint overflow");
  const showCards = keyedList(cards, (/** @type {Request} */ request) => request.event.requestId, cardView);
  let revealed = "";
  /** Goes once to the card that a notification named. */
  function reveal() {
    const card = document.getElementById(`request-${inAddress("request")}`);
    if (!card || card.id === revealed) return;
    revealed = card.id;
    card.focus();
  }
  function update() {
    // A card waits the moment that it takes to learn its session's folder and owner.
    const waiting = [...store.requests.values()].filter((request) => store.sessions.has(request.sessionId) && (sessionId ?? request.sessionId) === request.sessionId);
    const focused = [...cards.children].findIndex((card) => card.contains(document.activeElement));
    showCards(waiting.slice(0, MOST_CARDS));
    reveal();
    const rest = waiting.length - MOST_CARDS;
    show(overflow, rest > 0 ? `${count(rest, "more request")} will appear as these are answered.` : "");
    if (focused < 0 || cards.contains(document.activeElement)) return;
    // Focus goes to the next card itself and never to a button, where a second key press would answer it.
    const next = cards.children[focused] ?? cards.lastElementChild ?? document.querySelector("h1");
    if (next instanceof HTMLElement) next.focus({ preventScroll: true });
  }
  return { node: el("div", "card-list", cards, overflow), update };
}
