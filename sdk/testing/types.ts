// The test kit as an author sees it. These are published, so they name nothing of the core or of Node.
import type { ChatReply, Message, ModelFailure, ToolDefinition, ToolResult } from "../protocol/conversation.ts";
import type { HookEvent } from "../protocol/hook-events.ts";
import type { HookPayload, HookResult } from "../protocol/hooks.ts";
import type { Manifest, Permissions } from "../protocol/manifest.ts";

/** One request to the scripted model. */
export interface ModelRequest {
  /** The newest message, with what claw and hooks put in front of it. */
  text: string;
  system: string;
  /** The results of the tools that were called since that message. */
  toolResults: string[];
}

/** Gives the model's next message: words, or the call of a tool. */
export type ModelScript = (request: ModelRequest) => ModelMove | Promise<ModelMove>;
export type ModelMove = string | { tool: string; args?: Record<string, unknown> };

export interface TestOptions {
  /** `plugins.entries.<id>.config`. */
  config?: Record<string, unknown>;
  /** Any other keys of `openclaw.json`, such as `channels`. */
  gatewayConfig?: Record<string, unknown>;
  /** The values of its secrets. None comes from the environment. */
  secrets?: Record<string, string>;
  /** Granted beside what its manifest asks for. As at any install, `owner` and `control` come only from here. */
  grant?: Permissions;
  /** The workspace's files, by path. */
  files?: Record<string, string | Uint8Array>;
  /** Without one, the model answers `echo: <the message>`. */
  model?: ModelScript;
  /** Answers in the owner's place when claw asks. Without it the answer is no; a channel's owner may answer instead. */
  approve?(question: string): boolean | Promise<boolean>;
}

export interface LogEntry {
  level: "debug" | "info" | "warn" | "error";
  /** Without secrets, and with stack traces that name the source's files and lines. */
  text: string;
  /** The extension wrote it. Otherwise claw did. */
  isOwn: boolean;
}

/** Something that policy refused. */
export interface Denial {
  code: string;
  /** Such as `net`, `secret` or `workspace.read`. */
  action: string;
  target: string;
  message: string;
  /** The entry of the manifest's `permissions` that would allow it, if one would. */
  manifestLine?: string;
  /** What the owner could do, which is usually a command. */
  remedy?: string;
}

/** As the model would get it: a failure is a result with `isError`. */
export interface ToolOutcome extends ToolResult {
  text: string;
  isError: boolean;
}

export interface ChatOptions {
  /** `provider/model`; by default the first provider's `defaultModel`. */
  model?: string;
  system?: string;
  tools?: ToolDefinition[];
}

/** Has `reply` or `failure`. */
export interface ChatOutcome {
  text: string;
  /** The pieces of text that were streamed. */
  deltas: string[];
  reply?: ChatReply;
  failure?: ModelFailure;
}

/** An extension, installed in a temporary gateway. */
export interface TestGateway extends AsyncDisposable {
  readonly manifest: Manifest;
  /** The gateway's address, for webhooks and clients, and its token. A restart changes the address. */
  readonly url: string;
  readonly token: string;
  /** Its `CLAW_HOME`, on which any `claw` command works. */
  readonly home: string;
  readonly workspace: string;
  /** These three grow as things happen. */
  readonly logs: LogEntry[];
  readonly denials: Denial[];
  readonly modelRequests: ModelRequest[];

  /** Calls a tool as the model would, through its schema, the guards and policy, but asks no model. */
  callTool(name: string, args?: Record<string, unknown>): Promise<ToolOutcome>;
  /** Calls the extension's hook, and gives its answer. Rejects if it throws, is late, or would not hear the event. */
  fireHook<Event extends HookEvent>(event: Event, payload?: Partial<HookPayload<Event>>): Promise<HookResult>;
  /** Sends one request to the extension's provider. */
  chat(messages: string | Message[], options?: ChatOptions): Promise<ChatOutcome>;
  /** Has the owner send a message, and gives the reply of the whole turn. Rejects if the turn fails. */
  say(text: string, options?: { session?: string; model?: string }): Promise<string>;

  /** In the manifest's words, such as `{ net: [server.host] }`. */
  grant(permissions: Permissions): void;
  revoke(permissions: Permissions): void;
  setSecret(name: string, value: string): void;
  /** Sets a key of `openclaw.json`, such as `channels.irc.nick`. `undefined` unsets it. */
  setConfig(key: string, value: unknown): void;

  /** Stops the gateway, and starts another on the same home. */
  restart(): Promise<void>;
  /** Stops everything, and removes the home. */
  close(): Promise<void>;
}

export interface TestServer extends AsyncDisposable {
  /** `http://127.0.0.1:<port>` */
  readonly url: string;
  /** `127.0.0.1:<port>`, as a grant names it. */
  readonly host: string;
  close(): Promise<void>;
}
