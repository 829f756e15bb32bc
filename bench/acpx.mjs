// Hosts acpx's embedded runtime. Each line of stdin is a Command, and gets one line of stdout.
import { createInterface } from "node:readline";

/** @typedef {{session: number, script: string}} Command An empty script opens the session. */
/** @typedef {{at: number, text: string}} Piece */
/** @typedef {{text: Piece[], tools: Piece[], ended: number, failure: string}} Transcript */

const [runtime, agent, stateDir, answers] = process.argv.slice(1);
const acpx = await import(runtime);
const host = acpx.createAcpRuntime({
  cwd: process.cwd(),
  sessionStore: acpx.createFileSessionStore({ stateDir }),
  agentRegistry: acpx.createAgentRegistry({ overrides: { load: agent } }),
  ...(answers === "true"
    ? { permissionMode: "deny-all", onPermissionRequest: async () => ({ outcome: "allow_once" }) }
    : { permissionMode: "approve-all" }),
});

/** @type {Map<number, object>} */
const handles = new Map();
let turns = 0;

/** @returns {number} Unix nanoseconds. */
const now = () => (performance.timeOrigin + performance.now()) * 1e6;

/**
 * @param {Command} command
 * @param {Transcript} seen
 * @returns {Promise<void>}
 */
async function perform({ session, script }, seen) {
  if (!script) {
    handles.set(session, await host.ensureSession({ sessionKey: `p${process.pid}-${session}`, agent: "load", mode: "persistent" }));
    return;
  }
  const turn = host.startTurn({ handle: handles.get(session), text: script, mode: "prompt", requestId: `r${++turns}` });
  for await (const e of turn.events) {
    if (e.type === "text_delta") seen.text.push({ at: now(), text: e.text });
    else if (e.type === "tool_call" && e.status === "completed") seen.tools.push({ at: now(), text: e.title });
  }
  const result = await turn.result;
  if (result.status !== "completed") throw new Error(result.error?.message ?? result.status);
}

createInterface({ input: process.stdin }).on("line", async (line) => {
  /** @type {Command} */
  const command = JSON.parse(line);
  /** @type {Transcript} */
  const seen = { text: [], tools: [], ended: 0, failure: "" };
  try {
    await perform(command, seen);
    seen.ended = now();
  } catch (error) {
    seen.failure = String(error);
  }
  console.log(command.session + " " + JSON.stringify(seen));
});
