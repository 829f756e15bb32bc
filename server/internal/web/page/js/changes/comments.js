// Comments on the lines of a diff. They are drafts until all go to the agent as one message.

/** @import {Line} from "../text/diff.js" */
import { attempts, button, textArea } from "../lib/controls.js";
import { el, show } from "../lib/dom.js";
import { draftOf, dropDrafts, keyFor, setDraft } from "../lib/drafts.js";
import { notify } from "../lib/toast.js";
import { send, sessionPath } from "../live/api.js";
import { changed } from "../live/store.js";
import { count, cut } from "../text/format.js";
import { excerpt } from "../text/visible.js";

const LONGEST_QUOTE = 300;

/** @typedef {{place: string, code: string, text: string}} Comment */

/** @param {Comment[]} comments */
const messageOf = (comments) =>
  ["Please address these comments on your changes.", ...comments.map(({ place, code, text }) => `${place}\n> ${code}\n${text.trim()}`)].join("\n\n");

/**
 * @param {string} id the session's
 * @param {() => void} redraw draws the diffs again, once their comments have gone
 */
export function review(id, redraw) {
  const drafts = `comments/${id}/`;
  /** @type {Comment[]} */
  let comments = JSON.parse(draftOf(`${drafts}all`) ?? "[]");
  const written = () => comments.filter(({ text }) => text.trim());
  function save() {
    setDraft(`${drafts}all`, JSON.stringify(written()));
    changed();
  }

  /** @param {Comment} comment */
  function remove(comment) {
    comments = comments.filter((other) => other !== comment);
    save();
  }

  /**
   * @param {Comment} comment
   * @param {HTMLElement} origin takes the focus when the comment goes
   */
  function editor(comment, origin) {
    const text = textArea({ "aria-label": `Comment on ${comment.place}` });
    text.value = comment.text;
    text.addEventListener("input", () => {
      comment.text = text.value;
      save();
    });
    const node = el("div", "comment", text, button("quiet small", "Remove", () => {
      remove(comment);
      node.remove();
      origin.focus();
    }));
    return node;
  }

  /**
   * Makes a line's number a button that comments on it.
   * @param {string} path
   * @param {Line} line
   * @param {HTMLElement} row the line's, which is in its diff already
   */
  function offer(path, line, row) {
    const place = line.kind === "removed" ? `${path}, removed line ${line.number}` : `${path}:${line.number}`;
    const code = cut(line.text.slice(1), LONGEST_QUOTE);
    const find = () => comments.find((comment) => comment.place === place && comment.code === code);
    function edit() {
      const comment = find() ?? { place, code, text: "" };
      if (!comments.includes(comment)) comments.push(comment);
      if (!row.nextElementSibling?.matches(".comment")) row.after(editor(comment, number));
      row.nextElementSibling?.querySelector("textarea")?.focus();
    }
    // Tab stops at a diff's first line only. The arrow keys go on from there.
    const tabindex = row.parentElement?.querySelector("button") ? -1 : 0;
    const number = el("button", { type: "button", class: "number", tabindex, "aria-label": `Comment on ${place}`, onclick: edit }, String(line.number));
    number.addEventListener("keydown", moveBetweenLines);
    const earlier = find();
    if (earlier) row.after(editor(earlier, number));
    return number;
  }

  const { problem, run } = attempts();
  async function submit() {
    const sent = written();
    const text = messageOf(sent);
    await send("POST", `${sessionPath(id)}/messages`, { text }, keyFor(`${drafts}send`, text));
    dropDrafts(drafts);
    comments = comments.filter((comment) => !sent.includes(comment));
    save();
    notify(`Sent ${count(sent.length, "comment")} to ${id}`);
    redraw();
  }

  /** @param {Comment} comment */
  function listed(comment) {
    const drop = button("quiet small", ["Remove", el("span", "unseen", ` the comment on ${comment.place}`)], () => {
      remove(comment);
      redraw();
    });
    return el("li", "row", el("div", "grow", el("p", "code", excerpt(comment.place, 200)), el("p", {}, cut(comment.text, 200))), drop);
  }

  const list = el("ul");
  const sendAll = button("primary send-comments", "", () => run(submit));
  const node = el("section", { class: "panel review-tray", "aria-label": "Comments" }, el("details", {}, el("summary", {}, "Your comments"), list), sendAll, problem);
  function update() {
    const all = written();
    node.hidden = all.length === 0;
    show(sendAll, `Send ${count(all.length, "comment")}`);
    show(list, all.flatMap(({ place, text }) => [place, text]), () => all.map(listed));
  }
  return { node, update, offer };
}

/**
 * @this {HTMLElement}
 * @param {KeyboardEvent} event
 */
function moveBetweenLines(event) {
  const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const numbers = [...(this.closest(".diff-lines")?.querySelectorAll("button.number") ?? [])];
  /** @type {HTMLElement | undefined} */ (numbers[numbers.indexOf(this) + step])?.focus();
}
