// The box that sends a session a message, and the messages that wait for their turn.

/** @import {QueuedMessage, Session} from "../types.js" */
import { attempts, button, field, form, textArea } from "../lib/controls.js";
import { el, keyedList } from "../lib/dom.js";
import { drafted, dropDrafts, keyFor, setDraft } from "../lib/drafts.js";
import { isAdmin, isApprover } from "../live/access.js";
import { send, sessionPath } from "../live/api.js";
import { refresh } from "../live/sync.js";
import { stopTurn } from "./stop.js";

/**
 * @param {string} id the session's
 * @param {() => void} sent
 */
export function composerView(id, sent) {
  const drafts = `message/${id}/`;
  const text = drafted(`${drafts}text`, textArea({ name: "message", required: true }));
  const { problem, run } = attempts();

  /** @param {string} value */
  function setText(value) {
    text.value = value;
    if (value) setDraft(`${drafts}text`, value);
  }

  async function submit() {
    const message = text.value;
    await send("POST", `${sessionPath(id)}/messages`, { text: message }, keyFor(`${drafts}send`, message));
    dropDrafts(drafts);
    // What was typed while the message was on its way stays.
    setText(text.value.startsWith(message) ? text.value.slice(message.length) : text.value);
    refresh();
    sent();
  }

  /** @param {QueuedMessage} message */
  async function withdraw(message) {
    await stopTurn(id, message.turnId);
    if (!message.cut && !text.value) setText(message.text);
  }

  /** @param {QueuedMessage} message */
  function queuedRow(message) {
    const action = button("small withdraw guarded", "Withdraw", () => run(() => withdraw(message)));
    const node = el("li", {}, el("span", "tag", "Queued"), el("p", "grow", message.text), action);
    return { node, update: () => void (action.hidden = !isApprover()) };
  }

  const queue = el("ul", { class: "queue", "aria-label": "Queued messages" });
  const showQueue = keyedList(queue, (/** @type {QueuedMessage} */ message) => message.turnId, queuedRow);
  const resumes = el("p", "hint resumes", "The agent is not running. A message resumes the session.");
  const box = form("composer", () => run(submit), field("Message", text), el("button", "button primary", "Send"), resumes);
  /** @param {Session} session */
  function update(session) {
    showQueue(session.queue ?? []);
    box.hidden = !isAdmin();
    resumes.hidden = session.state !== "closed" && session.state !== "failed";
  }
  return { node: el("div", "sending", queue, box, problem), update };
}
