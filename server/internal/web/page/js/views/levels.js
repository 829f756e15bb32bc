// The choice of a portable level.

import { field } from "../lib/controls.js";
import { el, show } from "../lib/dom.js";

/** @type {Record<string, string>} */
const LEVELS = {
  "read-only": "Reads the workspace. Refuses edits, and commands that do more than look.",
  ask: "Asks before every edit, command and fetch.",
  allowlist: "Runs what your rules allow, and asks for the rest.",
  "accept-edits": "Edits the workspace freely. Asks for commands that no rule allows.",
  smart: "Edits the workspace freely. Your judge decides what the rules leave open.",
  auto: "Asks only for protected calls and edits outside the workspace.",
  bypass: "Asks only to change an instruction file, such as AGENTS.md, and not for protected commands. Deny rules still hold.",
};

/** @param {string} native the name of the choice that leaves the agent its own permission system */
export function levelField(native) {
  const own = el("option", { value: "" }, native);
  const select = el("select", { name: "level" }, own, Object.keys(LEVELS).map((level) => el("option", { value: level }, level)));
  const meaning = el("span");
  /** @param {string} level */
  function choose(level) {
    select.value = level;
    meaning.className = level === "bypass" ? "bad" : "";
    show(meaning, LEVELS[level] ?? "The agent's own permission system decides what to ask.");
  }
  select.addEventListener("change", () => choose(select.value));
  return { node: field("Level", select, meaning), select, own, choose };
}
