// The dialog that starts a session. What is typed into it is kept until a session has started.

/** @import {Agent, Session} from "../types.js" */
import { attempts, checkField, field, form, openDialog, textArea } from "../lib/controls.js";
import { el, fill } from "../lib/dom.js";
import { drafted, draftOf, dropDrafts, keyFor } from "../lib/drafts.js";
import { get, send, sessionPath } from "../live/api.js";
import { store } from "../live/store.js";
import { levelField } from "./levels.js";

// Drafts under "new/" go when a session starts. Those under "last/" are offered again for the next one.
const LAST_AGENT = "last/agent";

/** @param {HTMLSelectElement} select */
async function listAgents(select) {
  /** @type {Agent[]} */
  const agents = await get("agents");
  const installed = agents.filter((agent) => !agent.missing);
  const missing = agents.filter((agent) => agent.missing && !agent.preset);
  fill(select, installed.map(({ name }) => el("option", { value: name }, name)),
    missing.length > 0 && el("optgroup", { label: "Not installed", disabled: true }, missing.map(({ name }) => el("option", { disabled: true }, name))));
  const preferred = installed.find(({ name }) => name === draftOf(LAST_AGENT)) ?? installed.find((agent) => agent.default);
  if (preferred) select.value = preferred.name;
}

export function openNewSession() {
  const newestFirst = [...store.sessions.values()].sort((a, b) => Date.parse(b.createdAt) - Date.parse(a.createdAt));
  const known = [...new Set(newestFirst.map((session) => session.worktree?.checkout ?? session.dir))];
  const plain = { type: "text", autocomplete: "off", autocapitalize: "off", spellcheck: "false" };
  const agent = drafted(LAST_AGENT, el("select", { name: "agent", required: true, autofocus: true }));
  const dir = drafted("new/dir", el("input", { ...plain, name: "dir", required: true, list: "folders", placeholder: "/path/to/project", value: known[0] }));
  const folders = el("datalist", { id: "folders" }, known.slice(0, 20).map((value) => el("option", { value })));
  const id = drafted("new/id", el("input", { ...plain, name: "id", pattern: "[A-Za-z0-9_\\-]{1,64}", title: "Up to 64 letters, digits, hyphens and underscores" }));
  const runName = drafted("new/run", el("input", { ...plain, name: "run" }));
  const prompt = drafted("new/prompt", textArea({ name: "prompt", rows: 3 }));
  const sandbox = drafted("last/sandbox", el("input", { type: "checkbox", name: "sandbox" }));
  const worktree = drafted("new/worktree", el("input", { type: "checkbox", name: "worktree" }));
  const level = levelField("The config's default, or else the agent's");
  level.select.value = "ask";
  level.choose(drafted("new/level", level.select).value);
  const settings = el("fieldset", "stack",
    el("div", "pair", field("Agent", agent), field("Name (optional)", id)),
    field("Folder", dir, "An absolute path on the hub's machine."), folders, level.node,
    checkField("Sandbox", sandbox, "Confines writes to the workspace, and the network to what you allow. The config can require it."),
    checkField("Worktree", worktree, "Works on a git branch of its own, away from your checkout."),
    field("Run (optional)", runName, "Sessions of one run share a status line."));
  const { problem, run } = attempts();

  // Both calls carry a key, so a retry after a lost reply starts no second session and sends no second message.
  async function start() {
    const permissions = level.select.value ? { kind: "portable", level: level.select.value } : undefined;
    const options = { agent: agent.value, dir: dir.value.trim(), id: id.value, run: runName.value.trim(), permissions, sandbox: sandbox.checked, worktree: worktree.checked };
    /** @type {Session} */
    const session = await send("POST", "sessions", options, keyFor("new/create", JSON.stringify(options)));
    settings.disabled = true;
    store.sessions.set(session.id, session);
    if (prompt.value.trim()) await send("POST", `${sessionPath(session.id)}/messages`, { text: prompt.value }, keyFor("new/send", prompt.value));
    dropDrafts("new/");
    dialog.close();
    location.hash = `#/${sessionPath(session.id)}`;
  }

  const dialog = openDialog("New session",
    form("stack", () => run(start), settings, field("First message (optional)", prompt), problem, el("button", "button primary", "Start session")));
  run(() => listAgents(agent));
}
