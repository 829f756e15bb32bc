// The plugin for OpenCode 2, which loads only folders. It is installed as index.js in one, below opencode_shell.js.
import { readFileSync } from "node:fs"
import { makeAsk, privateVariables } from "../opencode_shell.js"

/**
 * @typedef {(...args: unknown[]) => Promise<unknown>} Execute
 * @typedef {{id: string, options?: {namespace?: string, codemode?: boolean}, execute: Execute}} Tool
 * @typedef {{list(): Tool[], remove(id: string): void, update(id: string, change: (tool: Tool) => void): void}} Tools
 * @typedef {{tool: string, input: {command?: unknown}}} Call
 * @typedef {{env: Record<string, string | undefined>}} Shell
 * @typedef {{system: {type: string, text: string}[]}} ModelCall
 */

/**
 * @template Event
 * @typedef {{hook(name: string, run: (event: Event) => void): Promise<unknown>}} Hooks
 */

/**
 * Turns a refusal, which would end the turn, into an ordinary failure of the tool.
 * @param {Execute} execute
 * @returns {Execute}
 */
function goingOn(execute) {
  return async (...args) => {
    try {
      return await execute(...args)
    } catch (error) {
      if (error?._tag === "Permission.DeclinedError") throw new Error("The user refused this call.")
      throw error
    }
  }
}

/**
 * Offers each tool by itself. From within a script, its request would name only the script.
 * OpenCode's own tools for sessions and worktrees would move the agent out of its workspace.
 * @param {Tools} tools
 */
function offerDirectly(tools) {
  for (const { id, options } of tools.list()) {
    if (options?.namespace === "opencode") {
      tools.remove(id)
      continue
    }
    tools.update(id, (tool) => {
      tool.options = { ...options, codemode: false }
      tool.execute = goingOn(tool.execute)
    })
  }
}

/**
 * Adds the files that the config lists under "instructions", unless OpenCode has done so.
 * @param {ModelCall} call
 */
function addInstructions({ system }) {
  for (const path of JSON.parse(readFileSync(new URL("instructions.json", import.meta.url), "utf8")) ?? []) {
    let text
    try {
      text = readFileSync(path, "utf8").trim()
    } catch (error) {
      if (error.code === "ENOENT") continue // The project may have removed it since the launch.
      throw error
    }
    if (!system.some((part) => part.text.includes(text))) system.push({ type: "text", text })
  }
}

export default {
  id: "supermux",

  /** OpenCode 1 loads this folder too, and has a plugin of its own. */
  server: async () => ({}),

  /** @param {{tool: Hooks<Call> & {transform(edit: (tools: Tools) => void): Promise<unknown>}, shell: Hooks<Shell>, session: Hooks<ModelCall>}} openCode */
  async setup({ tool, shell, session }) {
    await tool.transform(offerDirectly)
    await tool.hook("execute.before", (call) => {
      if (call.tool === "execute") throw new Error("Scripts are switched off. Call each tool directly.")
      if (call.tool === "shell") makeAsk(call.input)
    })
    await shell.hook("create.before", ({ env }) => {
      for (const name of privateVariables) env[name] = undefined
    })
    await session.hook("context", addInstructions)
  },
}
