// The server's JSON, as far as the page reads it. Only the type checker loads this file.

export type Role = "admin" | "approver" | "viewer";
export type SessionState = "starting" | "idle" | "running" | "waiting" | "closed" | "failed";
export type Json = null | boolean | number | string | Json[] | { [name: string]: Json };

export interface Me { name: string; user: string; role: Role }
export interface Problem { code: string; message: string; attempt?: number; retryAt?: string; outcome?: Resolved["outcome"]; by?: string }
export interface Usage { inputTokens: number; outputTokens: number; costUsd?: number; estimated?: boolean }
export interface LimitWindow { name: string; usedPercent: number; resetsAt?: string }
export interface Budget { time?: string; tokens?: number; costUsd?: number }
export interface Agent { name: string; missing?: boolean; preset?: boolean; default?: boolean }
export interface SignInLink { id: string; url: string; role: Role; expiresAt: string; loopback: boolean; qr: string[] }

export interface Spec {
  kind: string;
  level?: string;
  permissionMode?: string;
  approvalPolicy?: string;
  sandbox?: string;
  policy?: string;
  mode?: string;
  askKinds?: string[];
  readableRoots?: string[];
}

export interface Session {
  id: string;
  agent: string;
  state: SessionState;
  dir: string;
  run: string;
  permissions: Spec | null;
  workspace?: string;
  owner?: string;
  localOnly?: boolean;
  title?: string;
  parent?: string;
  sandbox?: boolean;
  publish?: number[];
  worktree?: Worktree;
  budget?: Budget;
  turnBudget?: Budget;
  runBudget?: Budget;
  model?: string;
  actualModel?: string;
  createdAt: string;
  activity?: string;
  workingOn?: string;
  silentSince?: string;
  error?: Problem;
  seq: number;
  pending: number;
  turnId?: string;
  queued: number;
  queue?: QueuedMessage[];
  usage: Usage;
}

export interface Worktree { path: string; checkout: string; branch: string }
export interface Checkpoint { id: string; turnId: string; time: string; reason: string }
export interface FileChange { path: string; status: "added" | "modified" | "deleted"; added: number; removed: number; binary?: boolean; ignored?: boolean }
interface Changes { count: number; added: number; removed: number; files: FileChange[] | null; notCovered?: string[]; notes?: string[] }
export interface Diff extends Changes { patch?: string }
export interface Restored extends Changes { turns?: string[] }
export interface Commit extends Changes { commit: string }

export interface QueuedMessage { turnId: string; text: string; cut?: boolean }

export interface StatusLine {
  run: string;
  text: string;
  agents: string;
  phase: string;
  elapsed: string;
  spent: string;
  active: number;
  waiting: number;
  errors: string[];
  sessions: Session[];
}

export interface Call {
  callId: string;
  tool: string;
  category: string;
  title?: string;
  command?: string;
  dir?: string;
  paths?: string[];
  host?: string;
  input?: Json;
  diff?: string;
  plan?: string;
  unsandboxed?: boolean;
  incomplete?: boolean;
}

export interface Option {
  id: string;
  kind: "allow_once" | "allow_always" | "reject_once" | "reject_always";
  label: string;
  scope?: "project" | "run";
  rules?: string[];
  workspace?: string;
  confirm?: boolean;
}

export interface Question {
  id: string;
  prompt: string;
  multiSelect: boolean;
  allowFreeText: boolean;
  options: { id: string; label: string; description?: string }[] | null;
  optional?: boolean;
  format?: string;
  minimum?: number;
  maximum?: number;
  default?: string | string[];
}

export interface Answer {
  optionId?: string;
  kind?: Option["kind"];
  message?: string;
  confirm?: boolean;
  answers?: Record<string, string | string[]>;
  decline?: boolean;
}

interface Pending { requestId: string; expiresAt?: string; answerOn?: string; parent?: { sessionId: string; agent: string } }

export interface PermissionRequest extends Pending {
  kind: "permission-request";
  card: string;
  protected: boolean;
  reason: string;
  toolCall: Call;
  options: Option[];
  sentence?: string;
  destinations?: string[];
}

export interface UserQuestion extends Pending { kind: "user-question"; questions: Question[] }

export interface Resolved {
  kind: "request-resolved";
  requestId: string;
  outcome: "answered" | "cancelled" | "expired";
  answer?: Answer;
  by: string;
  toolCall?: Call;
}

/** The page knows only the bodies of requests. What it shows of the others comes as an edit of the transcript. */
export type Body = PermissionRequest | UserQuestion | Resolved | { kind: "permission-auto" | "permissions-update" | "command-output" };

export interface PlanStep { text: string; status: string }
export type Tone = "plain" | "good" | "warn" | "bad";

/** What an event does to its session's transcript. The server works that out, in internal/transcript. */
export interface Edit {
  key: string;
  kind: "prompt" | "message" | "reasoning" | "call" | "diff" | "plan" | "note";
  text?: string;
  append?: boolean;
  tone?: Tone;
  call?: Call;
  phase?: string;
  exitCode?: number;
  verdict?: { text: string; tone: Tone; word: string; by?: string; lasting?: string; detail?: string; automatic?: boolean };
  path?: string;
  steps?: PlanStep[];
}

export interface Envelope<B = Body> {
  sessionId: string;
  agent: string;
  seq: number;
  ts: string;
  turnId?: string;
  subagentId?: string;
  cursor?: string;
  event: B;
  transcript?: Edit;
}
export type Request = Envelope<PermissionRequest | UserQuestion>;

export interface Grant { id: string; decision: "allow" | "deny"; rule: string; scope: string; project?: string; run?: string; sessionId: string; by: string; createdAt: string }

export interface AuditEntry {
  ts: string;
  sessionId: string;
  agent: string;
  seq: number;
  requestId?: string;
  what: string;
  toolCall?: Call;
  decision?: "allow" | "deny";
  outcome?: Resolved["outcome"];
  by: string;
  reason?: string;
  revoked?: boolean;
  cursor: string;
  /** The entry in words, which are what a search looks through. */
  shown: { label: string; what: string; notes: string[] };
}

declare global {
  interface Window { trustedTypes?: { createPolicy(name: string, rules: { createScriptURL(): string }): { createScriptURL(text: string): string } } }
}

/** A part of the page. Its node lasts, and `update` brings it in line with the store. */
export interface View { node: HTMLElement; update?: () => void; dispose?: () => void }
export type Child = Node | string | false | null | undefined | Child[];
