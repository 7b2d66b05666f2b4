import type { Channel } from "./channel.ts";
import type { ContextEngine } from "./context-engine.ts";
import type { OutsideAgent } from "./outside-agent.ts";
import type { Attaching } from "./protocol/attach.ts";
import type { SendReceipt, SendRequest } from "./protocol/channel.ts";
import type { ChatDelta, ChatReply, ChatRequest, Endpoint, ModelFailure, ToolResult } from "./protocol/conversation.ts";
import type { CallInfo, CliInput, CliOutput, RouteRequest, RouteResponse } from "./protocol/entrances.ts";
import type { CommandRequest, JobInfo, JobOutput } from "./protocol/exec.ts";
import type { Label } from "./protocol/flow.ts";
import type { FoundTool, Refusal } from "./protocol/found-tools.ts";
import type { HookEvent } from "./protocol/hook-events.ts";
import type { HookContext, HookPayload, HookResult } from "./protocol/hooks.ts";
import type { DirectoryEntry, FileInfo, TranscriptionRequest } from "./protocol/methods.ts";
import type { Models, ProviderTasks } from "./protocol/models.ts";
import type { PairedNodes } from "./protocol/nodes.ts";
import type { OutsideSessions } from "./protocol/outside-agents.ts";
import type { Announcing, ChildRun, Reporting, RunRequest, RunState, SessionChoice } from "./protocol/runs.ts";
import type { SessionReader } from "./protocol/sessions.ts";
import type { KeyValueStore, SqlDatabase } from "./protocol/storage.ts";
import type { Changes, Walked, WalkOptions, WatchOptions } from "./protocol/trees.ts";

/** The workspace of the agent that made a call. Needs the `workspace` permission. Relative paths start at its root. */
export interface Workspace {
  /** Null when nothing is there. */
  stat(path: string): Promise<FileInfo | null>;
  list(path: string): Promise<DirectoryEntry[]>;
  /** At most 16 MiB at once. */
  read(path: string, range?: { offset?: number; length?: number }): Promise<Uint8Array>;
  /** Far quicker than a `read` for each. Null for a file that cannot be read; `read` would say why. */
  readMany(paths: string[]): Promise<(Uint8Array | null)[]>;
  /** The files at and below these paths, without the links, dot entries, `node_modules` and skills below them. */
  walk(paths: string[], options?: WalkOptions): Promise<Walked>;
  /** As `walk`, but with a cursor it gives only what has changed, at little cost. The paths need not exist yet. */
  watch(paths: string[], options?: WatchOptions): Promise<Changes>;
  /** Makes parent folders, and replaces the file in one step. */
  write(path: string, data: string | Uint8Array): Promise<void>;
  /** Adds to the end of a file, or makes it and its folders. What another program writes meanwhile is not lost. */
  append(path: string, data: string | Uint8Array): Promise<void>;
  copy(from: string, to: string): Promise<void>;
  /** Removes a file, a link or an empty folder. */
  remove(path: string): Promise<void>;
}

/** Commands, each known by its job's id. Needs the `exec` permission. An extension sees only the jobs that it started. */
export interface Commands {
  /** May wait for the owner's approval first. The command ends with the tool call, unless it is kept. */
  start(request: CommandRequest): Promise<JobInfo>;
  /** Waits up to `waitMs` for its end. Gives the output from `offset`, or else from where the last read ended. */
  read(job: string, options?: { offset?: number; waitMs?: number }): Promise<JobOutput>;
  /** `end` closes its input. */
  write(job: string, data: string | Uint8Array, options?: { end?: boolean }): Promise<void>;
  /** Lets it run on in the background, and keeps its output for a while after its end, which its session is told of. */
  keep(job: string): Promise<void>;
  /** Ends it and every process that it started. */
  kill(job: string): Promise<void>;
  /** Kills it, and forgets its output. */
  remove(job: string): Promise<void>;
  list(): Promise<JobInfo[]>;
}

/** One call into an extension. What it offers stops working when that returns. */
export interface Call<Context = CallInfo> {
  /** Aborted when the caller stops waiting. Pass it to `fetch`. */
  readonly signal: AbortSignal;
  readonly context: Context;
  readonly workspace: Workspace;
  readonly commands: Commands;
  readonly attach: Attaching;
  readonly models: Models;
  /** Starts a run as a child of the calling one. Needs the `runs` permission. */
  startRun(request: RunRequest): Promise<string>;
  /** The last 100 runs that this extension started during calls in this session, the newest first. */
  childRuns(): Promise<ChildRun[]>;
  readonly sessions: SessionReader;
  readonly nodes: PairedNodes;
  readonly outside: OutsideSessions;
  /** Sends to a chat, or changes a message there. Needs the `send` permission. */
  send(request: SendRequest): Promise<SendReceipt>;
}

export interface ToolCall extends Call {
  readonly id: string;
  /** Characters of text that fit in what is left of the model's context. A longer result is clipped. */
  readonly maxResultChars: number;
  /** Those of this extension's tools that the run may call, so that a result need not point to one that it may not. */
  readonly allowedTools: string[];
  /** Shows a line of progress in clients. The model does not see it. */
  progress(text: string): void;
  /** Ends the run in silence, once this step's calls have their results. Needs the `control` permission. */
  endTurn(): Promise<void>;
  /**
   * Asks the owner, and waits. Needs the `ask` permission. If claw restarts meanwhile, the tool is called again once the
   * owner has allowed it, so ask before acting.
   */
  ask(question: string): Promise<boolean>;
}

/** Its `signal` is aborted at the hook's deadline. */
export type HookCall = Call<HookContext>;

export type Hook<Event extends HookEvent = HookEvent> = (
  payload: HookPayload<Event>,
  call: HookCall,
) => HookResult | undefined | Promise<HookResult | undefined> | Promise<void> | void;

/**
 * Return text, a `ToolResult`, or any other value to have it shown as JSON. Throw a `ClawError` for a failure that
 * trying again would not mend; any other error from an `idempotent` tool is retried.
 */
// biome-ignore lint/suspicious/noExplicitAny: arguments are checked against the manifest's schema, which types cannot see
export type Tool = (args: any, call: ToolCall) => ToolResult | string | unknown;

export interface ProviderCall {
  readonly signal: AbortSignal;
  /** Streams part of the answer. Await it to respect a slow reader. */
  emit(delta: ChatDelta): Promise<void>;
}

/** Speaks one model API. A refusal by the service is returned, not thrown. Retrying is the core's job. */
export interface Provider extends ProviderTasks {
  chat(request: ChatRequest, call: ProviderCall): Promise<ChatReply | { failure: ModelFailure }>;
  /** The ids of the chat models that a server offers. Used to check a key or an address. */
  listModels(
    endpoint: Endpoint,
    call: { signal: AbortSignal },
  ): Promise<{ models: string[] } | { failure: ModelFailure }>;
  /** Turns speech into text. */
  transcribe?(
    request: TranscriptionRequest,
    call: { signal: AbortSignal },
  ): Promise<{ text: string } | { failure: ModelFailure }>;
}

export interface TcpSocket {
  readonly readable: ReadableStream<Uint8Array>;
  readonly writable: WritableStream<Uint8Array>;
  /** Settles when the connection ends. */
  readonly closed: Promise<void>;
  close(): Promise<void>;
}

/** What claw hands an extension. Network access is through the globals `fetch` and `WebSocket`, and `connect`. */
export interface Claw {
  readonly id: string;
  /** `plugins.entries.<id>.config`, checked against `configSchema`, with its defaults filled in. */
  readonly config: Record<string, unknown>;
  /** A placeholder for each secret. It becomes the value on the way out, for the declared hosts and place only. */
  readonly secrets: Record<string, string>;
  /** Whether the owner has given that secret a value. */
  hasSecret(name: string): Promise<boolean>;
  /** The keys of the owner's config that `permissions.settings` names, without secrets. A change restarts the code. */
  readonly settings: Record<string, unknown>;
  /** Gives `work` a call that belongs to no run, for the default agent or another. Needs the `background` permission. */
  inBackground<T>(work: (call: Call) => Promise<T>, options?: { agentId?: string | undefined }): Promise<T>;
  /** These two are its own, and go when it is uninstalled. They need the `storage` permission. */
  readonly storage: KeyValueStore;
  readonly database: SqlDatabase;
  /** Opens a TCP connection to a granted host and port. */
  connect(address: { host: string; port: number; tls?: boolean }): Promise<TcpSocket>;
  /** Signs with a secret that the manifest declares `"in": "hmac"`, given by its placeholder. Gives hexadecimal. */
  hmac(placeholder: string, data: string | Uint8Array, hash?: "sha1" | "sha256" | "sha512"): Promise<string>;
  /** Has the core call `foundTools.list` again, and resolves once it has. */
  toolsChanged(): Promise<void>;
  /**
   * For an instance with a URL: the placeholder of its OAuth access token, which the core renews. Pass on a refusal to
   * get another. Null when the owner must log in.
   */
  oauthToken(refusal?: Refusal): Promise<string | null>;
  /** Sends the gateway's clients an event that is named by the extension's id. Needs a method in `contributes.methods`. */
  publish(payload: object): Promise<void>;
  /** Adds a line to one of the files in the `logFiles` permission. */
  appendLog(file: string, line: string): Promise<void>;
  /** Timers that outlive a restart and call `onAlarm` at least once. Needs the `alarms` permission. */
  readonly alarms: {
    /** Replaces the alarm of the same name. `at` is in milliseconds since 1970. */
    set(name: string, at: number, payload?: unknown): Promise<void>;
    cancel(name: string): Promise<void>;
    /** The time by the gateway's clock, which alarms follow. That of a container may differ. */
    now(): Promise<number>;
  };
  /** Runs that may do only what this extension may. Needs the `runs` permission. */
  readonly runs: {
    start(request: RunRequest): Promise<string>;
    wait(runId: string): Promise<RunState>;
    /** Null for one that this extension did not start. */
    find(runId: string): Promise<RunState | null>;
    stop(runId: string): Promise<void>;
    /** Brings an ended run's result to the conversation that started it, once. Needs `sessions` and `send`. */
    report(request: Reporting): Promise<void>;
    /** Leaves a system event, which the model sees with that session's next message. */
    notify(
      session: string | SessionChoice,
      text: string,
      options?: { isQuiet?: boolean; labels?: Label[] | undefined },
    ): Promise<void>;
    /** Whether an event waits there. A quiet one does not count, and gives way when too many wait. */
    hasEvents(session: SessionChoice): Promise<boolean>;
    /** Commits words for a chat, and says whether there is one. Clients hear of them either way. Needs `send`. */
    announce(request: Announcing): Promise<boolean>;
  };
}

type Awaitable<T> = T | Promise<T>;

export interface Extension {
  /** By the names in the manifest's `contributes.tools`. */
  tools?: Record<string, Tool>;
  /** For a manifest with `foundTools`. `list` comes before each `call`, so keep its answer while that holds. */
  foundTools?: {
    list(call: { signal: AbortSignal }): Awaitable<FoundTool[]>;
    /** Answers as a `Tool` does. It is ended after a minute with no progress. */
    call(name: string, args: Record<string, unknown>, call: ToolCall): unknown;
  };
  /** By the `apis` in the manifest's `contributes.providers`. */
  providers?: Record<string, Provider>;
  /** By the ids in the manifest's `contributes.channels`. */
  channels?: Record<string, Channel>;
  /** By the ids in the manifest's `contributes.agents`. */
  agents?: Record<string, OutsideAgent>;
  /** By the events in the manifest's `contributes.hooks`. */
  hooks?: { [Event in HookEvent]?: Hook<Event> };
  /** By the names in `contributes.commands`. Each gets what was typed after it, and gives the reply. */
  commands?: Record<string, (argument: string, call: Call) => Awaitable<string>>;
  /** By the names in `contributes.methods`. */
  // biome-ignore lint/suspicious/noExplicitAny: params are checked against the manifest's schema, which types cannot see
  methods?: Record<string, (params: any, call: Call) => unknown>;
  /** By the commands in `contributes.cli`. While no gateway runs, these can neither start a run nor send. */
  cli?: Record<string, (input: CliInput, call: Call) => Awaitable<CliOutput | string>>;
  /** By the paths in `contributes.routes`. */
  routes?: Record<string, (request: RouteRequest, call: Call) => Awaitable<RouteResponse>>;
  /** By the ids in `contributes.services`. One that throws is started again. Needs the `background` permission. */
  services?: Record<string, (call: { signal: AbortSignal }) => unknown>;
  /** For a manifest whose `kind` is `context-engine`. */
  contextEngine?: ContextEngine;
  onAlarm?(name: string, payload: unknown): unknown;
  /** For a run that was started with a `note`. It is called again until it returns. */
  onRunEnd?(run: RunState, note: string): unknown;
}

export type ExtensionFactory = (claw: Claw) => Extension | Promise<Extension>;

/** Declares an extension; make the result your module's default export. The factory runs each time its code starts. */
export function defineExtension(factory: ExtensionFactory): ExtensionFactory {
  return factory;
}
