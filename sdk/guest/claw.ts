// The objects that an extension is handed, each a thin cover over calls to the broker.
import type { Call, Claw, Commands, ToolCall, Workspace } from "../extension.ts";
import type { Activation, BrokerMethods, ToolInvocation } from "../protocol/methods.ts";
import type { Answering } from "../protocol/peer.ts";
import { createAttaching } from "./attach.ts";
import { broker } from "./connection.ts";
import { createModels } from "./models.ts";
import { createPairedNodes } from "./nodes.ts";
import { createOutsideSessions } from "./outside-sessions.ts";
import { createSessionReader } from "./sessions.ts";
import { database, storage } from "./storage.ts";
import { createTrees } from "./trees.ts";
import { copyBytes } from "./web/bytes.ts";

const MAX_WAITING_PROGRESS = 1000;

async function tell<Method extends keyof BrokerMethods>(
  method: Method,
  params: BrokerMethods[Method]["params"],
  signal?: AbortSignal,
): Promise<void> {
  await broker.call(method, params, { signal });
}

const inBackground: Claw["inBackground"] = async (work, { agentId } = {}) => {
  const ending = new AbortController();
  const { signal } = ending;
  try {
    const { handle, context } = await new Promise<BrokerMethods["background"]["item"]>((onItem, reject) => {
      broker.call("background", { agentId }, { signal, onItem }).catch(reject);
    });
    return await work(createCall(handle, context, signal));
  } finally {
    ending.abort();
  }
};

export function createClaw({ id, config, secrets, settings }: Activation, connect: Claw["connect"]): Claw {
  return {
    id,
    config,
    secrets,
    hasSecret: async (name) => (await broker.call("hasSecret", { name })).isSet,
    settings,
    inBackground,
    storage,
    database,
    connect,
    hmac: async (placeholder, data, hash = "sha256") =>
      (await broker.call("hmac", { placeholder, hash, bytes: copyBytes(data) })).mac,
    toolsChanged: () => tell("found.changed", {}),
    oauthToken: async (refusal) => (await broker.call("oauth.token", { refusal })).placeholder,
    publish: (payload) => tell("publish", { payload: { ...payload } }),
    appendLog: (file, line) => tell("log.append", { file, line }),
    alarms: {
      set: (name, at, payload) => tell("alarms.set", { name, at: Math.ceil(at), payload }),
      now: async () => (await broker.call("alarms.now", {})).now,
      cancel: (name) => tell("alarms.cancel", { name }),
    },
    runs: {
      start: async (request) => (await broker.call("runs.start", request)).runId,
      wait: (runId) => broker.call("runs.wait", { runId }),
      find: (runId) => broker.call("runs.find", { runId }),
      stop: (runId) => tell("runs.stop", { runId }),
      report: (request) => tell("runs.report", request),
      hasEvents: async (session) => (await broker.call("runs.hasEvents", session)).hasEvents,
      notify: (session, text, options) =>
        tell("runs.notify", { ...(typeof session === "string" ? { session } : session), ...options, text }),
      announce: async (request) => (await broker.call("runs.announce", request)).hasChat,
    },
  };
}

function createWorkspace(handle: string, signal: AbortSignal): Workspace {
  return {
    ...createTrees(handle, signal),
    stat: (path) => broker.call("workspace.stat", { handle, path }, { signal }),
    list: (path) => broker.call("workspace.list", { handle, path }, { signal }),
    read: async (path, range) => (await broker.call("workspace.read", { ...range, handle, path }, { signal })).bytes,
    write: async (path, data) => tell("workspace.write", { handle, path, bytes: copyBytes(data) }, signal),
    append: async (path, data) => tell("workspace.append", { handle, path, bytes: copyBytes(data) }, signal),
    copy: (from, to) => tell("workspace.copy", { handle, from, to }, signal),
    remove: (path) => tell("workspace.remove", { handle, path }, signal),
  };
}

function createCommands(handle: string, signal: AbortSignal): Commands {
  return {
    start: (request) => broker.call("exec.start", { handle, request }, { signal }),
    read: (job, options) => broker.call("exec.read", { ...options, handle, job }, { signal }),
    write: async (job, data, options) =>
      tell("exec.write", { ...options, handle, job, bytes: copyBytes(data) }, signal),
    keep: (job) => tell("exec.control", { handle, job, action: "keep" }, signal),
    kill: (job) => tell("exec.control", { handle, job, action: "kill" }, signal),
    remove: (job) => tell("exec.control", { handle, job, action: "remove" }, signal),
    list: () => broker.call("exec.list", { handle }, { signal }),
  };
}

export function createCall<Context>(handle: string, context: Context, signal: AbortSignal): Call<Context> {
  return {
    signal,
    context,
    commands: createCommands(handle, signal),
    attach: createAttaching(handle, signal),
    models: createModels(handle, signal),
    workspace: createWorkspace(handle, signal),
    startRun: async (request) => (await broker.call("runs.start", { ...request, handle }, { signal })).runId,
    childRuns: () => broker.call("runs.children", { handle }, { signal }),
    sessions: createSessionReader(handle, signal),
    nodes: createPairedNodes(handle, signal),
    outside: createOutsideSessions(handle, signal),
    send: (request) => broker.call("send", { handle, request }, { signal }),
  };
}

export function createToolCall(
  { handle, context, toolCallId, maxResultChars, allowedTools }: ToolInvocation,
  { signal, emit }: Answering<{ text: string }>,
): ToolCall {
  let waiting = 0;
  return {
    ...createCall(handle, context, signal),
    id: toolCallId,
    maxResultChars,
    allowedTools,
    progress(text) {
      // No one awaits progress, so it is dropped when the reader falls far behind.
      if (waiting >= MAX_WAITING_PROGRESS) return;
      waiting++;
      void emit({ text: String(text) }).then(() => waiting--);
    },
    endTurn: () => tell("runs.endTurn", { handle }, signal),
    ask: async (question) => (await broker.call("ask", { handle, question }, { signal })).allowed,
  };
}
