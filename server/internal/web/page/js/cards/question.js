// An agent's questions, as a form.

/** @import {Answer, Question, UserQuestion} from "../types.js" */
import { button, field, form, textArea } from "../lib/controls.js";
import { el, newId } from "../lib/dom.js";
import { draftOf, setDraft } from "../lib/drafts.js";

/** @param {Question} question */
function textControl({ format, minimum, maximum }) {
  if (format === "number") return el("input", { type: "number", step: "any", min: minimum, max: maximum });
  // A browser counts steps from the minimum, which must therefore be whole.
  if (format === "integer") return el("input", { type: "number", min: minimum && Math.ceil(minimum), max: maximum });
  return textArea({});
}

/** @param {Question} question */
function hintsOf({ multiSelect, optional, minimum, maximum }) {
  return [multiSelect && "choose any", minimum !== undefined && `at least ${minimum}`, maximum !== undefined && `at most ${maximum}`, optional && "optional"].filter(Boolean).join(", ");
}

/**
 * @param {Question} question
 * @param {string} draftName
 */
function questionView(question, draftName) {
  const options = question.options ?? [];
  const name = newId();
  const boxes = options.map(() => el("input", { type: question.multiSelect ? "checkbox" : "radio", name }));
  const text = textControl(question);
  const hints = hintsOf(question);
  const clear = button("quiet small clear-choice", "Clear the choice", () => {
    pick([]);
    edited();
    first.focus();
  });
  const node = el("fieldset", "question",
    el("legend", {}, question.prompt, hints && el("span", "hint", ` (${hints})`)),
    options.map(({ label, description }, i) => el("label", "option", boxes[i], el("span", {}, label, description && el("span", "hint", description)))),
    question.optional && !question.multiSelect && options.length > 0 && clear,
    question.allowFreeText && field(options.length > 0 ? "Something else" : "Your answer", text),
  );
  const first = boxes[0] ?? text;
  const chosen = () => options.filter((_, i) => boxes[i].checked).map(({ id }) => id);
  /** @param {string[]} ids */
  const pick = (ids) => options.forEach(({ id }, i) => (boxes[i].checked = ids.includes(id)));

  // With one answer wanted, a choice and typed text exclude each other. The text is kept, should it be wanted back.
  const markUnused = () => text.classList.toggle("unused", !question.multiSelect && chosen().length > 0);
  function edited() {
    first.setCustomValidity("");
    markUnused();
    setDraft(draftName, JSON.stringify({ ids: chosen(), typed: text.value }));
  }
  if (!question.multiSelect) text.addEventListener("input", () => pick([]));
  node.addEventListener("input", edited);

  const suggested = [question.default ?? []].flat();
  /** @type {{ids: string[], typed: string}} */
  const start = JSON.parse(draftOf(draftName) ?? "null") ?? { ids: suggested, typed: options.length > 0 ? "" : suggested.join("\n") };
  pick(start.ids);
  text.value = start.typed;
  markUnused();

  /** @returns {string[] | undefined} nothing, if an answer is still owed */
  function read() {
    const all = [...chosen(), text.value.trimEnd()].filter(Boolean);
    if (all.length > 0 || question.optional) return question.multiSelect ? all : all.slice(0, 1);
    first.setCustomValidity("Answer this question, or decline.");
    first.reportValidity();
    return undefined;
  }
  return { id: question.id, node, read };
}

/**
 * @param {UserQuestion} request
 * @param {(answer: Answer) => void} answer
 */
export function questionForm(request, answer) {
  const questions = request.questions.map((question, i) => questionView(question, `card/${request.requestId}/${i}`));
  function submit() {
    /** @type {[string, string[]][]} */
    const replies = [];
    for (const { id, read } of questions) {
      const values = read();
      if (!values) return;
      if (values.length > 0) replies.push([id, values]);
    }
    answer({ answers: Object.fromEntries(replies) });
  }
  const buttons = el("div", "row answers guarded", el("button", "button primary", "Send answer"), button("decline", "Decline", () => answer({ decline: true })));
  return form("questions", submit, questions.map(({ node }) => node), buttons);
}

/**
 * The questions alone, for someone who may not answer.
 * @param {UserQuestion} request
 */
export function questionText(request) {
  return request.questions.map(({ prompt, options }) =>
    el("div", "question", el("p", "sentence", prompt), el("ul", "hint", options?.map(({ label }) => el("li", {}, label)))));
}
