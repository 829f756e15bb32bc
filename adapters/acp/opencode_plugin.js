// The plugin for OpenCode 1.
import { makeAsk, privateVariables } from "./opencode_shell.js"

// The sessions whose model call has failed, and is about to be made again.
const retrying = new Set()

/**
 * @typedef {{input: number, output: number, reasoning: number, cache: {read: number, write: number}}} Tokens
 * @typedef {{type: string, sessionID: string, cost: number, tokens: Tokens}} Part
 * @typedef {{type: string, attempt: number, message: string, next: number}} Status
 */

/**
 * Tells supermux what OpenCode does not say over ACP.
 * @param {string} name
 * @param {object} params
 */
function notify(name, params) {
  process.stdout.write(JSON.stringify({ jsonrpc: "2.0", method: "_supermux/" + name, params }) + "\n")
}

/** @param {Part} step */
function reportModelCall({ sessionID, cost, tokens }) {
  const usage = {
    inputTokens: tokens.input + tokens.cache.read + tokens.cache.write,
    outputTokens: tokens.output + tokens.reasoning,
    cachedTokens: tokens.cache.read,
    reasoningTokens: tokens.reasoning,
    costUsd: cost,
  }
  notify("model_call", { sessionId: sessionID, usage })
}

export default async () => ({
  /** @param {{event: {type: string, properties: {sessionID?: string, status?: Status, part?: Part}}}} input */
  event: async ({ event }) => {
    const { sessionID, status, part } = event.properties ?? {}
    if (event.type === "message.part.updated" && part?.type === "step-finish") reportModelCall(part)
    if (event.type !== "session.status") return
    if (status?.type === "idle") retrying.delete(sessionID)
    if (status?.type !== "retry") return
    retrying.add(sessionID)
    const { attempt, message, next } = status
    notify("waiting", { sessionId: sessionID, attempt, message, retryAt: new Date(next) })
  },

  /**
   * Marks where a retry begins. OpenCode adds its text to that of the failed call, and says nothing.
   * @param {{sessionID: string}} call
   */
  "chat.params": async ({ sessionID }) => {
    if (retrying.delete(sessionID)) notify("retry", { sessionId: sessionID })
  },

  /**
   * @param {{tool: string}} call
   * @param {{args: {command?: string}}} input
   */
  "tool.execute.before": async (call, { args }) => {
    if (call.tool === "bash") makeAsk(args)
  },

  /**
   * Keeps the variables that supermux set for OpenCode from its commands.
   * @param {unknown} _call
   * @param {{env: Record<string, string | undefined>}} shell
   */
  "shell.env": async (_call, { env }) => {
    for (const name of privateVariables) env[name] = undefined
  },
})
