// `api.runtime`, but for its `channel`.
import { execFile } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { type Claw, ClawError, describeError, errorCode, type RunState } from "claw/sdk";
import { calls, type Foreign, HOST_VERSION, host, lacks, trouble, unsupported } from "./host.ts";
import { logger } from "./logger.ts";
import { mediaRuntime } from "./media.ts";
import { agentDir } from "./session.ts";
import { blocksOf } from "./tools.ts";

const MAX_OUTPUT_BYTES = 16 * 1024 * 1024;
/** What awaiting, printing and interop look for. */
const PROBES = /^(then|toJSON|__esModule|\$\$typeof|inspect|constructor)$/;

/** A member that claw lacks stays undefined, since plugins test for one, and the owner is told of it. */
export function noticingGaps<Part extends object>(part: Part, path: string): Part {
  return new Proxy(part, {
    get(target, name): unknown {
      const value = Reflect.get(target, name);
      if (typeof name !== "string") return value;
      if (!(name in target) && !PROBES.test(name)) lacks(`${path}.${name}`);
      const isGroup = value && Object.getPrototypeOf(value) === Object.prototype && name !== "defaults";
      return isGroup ? noticingGaps(value, `${path}.${name}`) : value;
    },
  });
}

async function asking<T>(what: string, work: (claw: Claw) => Promise<T>): Promise<T> {
  if (!host.claw) throw new ClawError("NOT_GRANTED", `Cannot use ${what} during an install`);
  return work(host.claw).catch((error) => {
    if (/NOT_GRANTED|NOT_ALLOWED/.test(errorCode(error) ?? "")) trouble(`was refused ${what}: ${describeError(error)}`);
    throw error;
  });
}

async function refuseConfigWrite(): Promise<never> {
  trouble("tried to change the config, which no plugin may. Use `claw config set`");
  throw new ClawError("NOT_GRANTED", "A plugin cannot change claw's config", "Use `claw config set`");
}

function runCommandWithTimeout([file = "", ...args]: string[], given: Foreign): Promise<object> {
  const {
    timeoutMs: timeout,
    cwd,
    env,
    input,
  } = typeof given === "number" ? ({ timeoutMs: given } as Foreign) : (given ?? {});
  const options = { timeout, cwd, env: { ...process.env, ...env }, maxBuffer: MAX_OUTPUT_BYTES };
  return new Promise((resolve, reject) => {
    const child = execFile(file, args, { ...options, killSignal: "SIGKILL" }, (error, stdout, stderr) => {
      if (error?.code === "ENOENT") return reject(error);
      const { pid, exitCode: code, signalCode: signal, killed } = child;
      const termination = (killed && "timeout") || (signal ? "signal" : "exit");
      resolve({ pid, stdout, stderr, code, signal, killed, termination });
    });
    child.stdin?.on("error", () => {}).end(input);
  });
}

const textOf = (content: unknown): string =>
  blocksOf(content)
    .map((block) => (block.type === "text" ? block.text : ""))
    .join("\n");

/** Each session that a plugin names is one of its own. */
const sessionName = (key: unknown): string =>
  String(key ?? "main")
    .replace(/[^\w.-]+/g, "-")
    .slice(-100);
/** The last run in each, and what it was asked. */
const lastRuns = new Map<string, { runId: string; message: string }>();

async function startRun({
  sessionKey,
  message,
  extraSystemPrompt,
  provider,
  model,
  timeoutMs,
  deliver,
}: Foreign): Promise<{ runId: string }> {
  if (deliver) lacks("the delivery of a sub-agent's reply");
  const request = {
    session: sessionName(sessionKey),
    message: [extraSystemPrompt, message].filter(Boolean).join("\n\n"),
    model: provider && model ? `${provider}/${model}` : model,
    timeoutMs,
  };
  const runId = await asking("a run", (claw) => {
    const call = calls.getStore();
    return call ? call.startRun(request) : claw.runs.start(request);
  });
  lastRuns.set(request.session, { runId, message });
  return { runId };
}

const endOf = (runId: string): Promise<RunState> => asking("a run", (claw) => claw.runs.wait(runId));

const subagent = {
  run: startRun,
  async waitForRun({ runId, timeoutMs = 30_000 }: Foreign): Promise<object> {
    const run = await Promise.race([endOf(runId), setTimeout(timeoutMs, undefined, { ref: false })]);
    if (!run || run.status === "timeout") return { status: "timeout" };
    return run.ok ? { status: "ok" } : { status: "error", error: run.text };
  },
  /** The last exchange. Whole transcripts would need the permission to read everybody's. */
  async getSessionMessages({ sessionKey }: Foreign): Promise<object> {
    const last = lastRuns.get(sessionName(sessionKey));
    const run = last && (await asking("a run", (claw) => claw.runs.find(last.runId)));
    const asked = last ? [{ role: "user", content: blocksOf(last.message) }] : [];
    return { messages: [...asked, ...(run?.ok ? [{ role: "assistant", content: blocksOf(run.text) }] : [])] };
  },
  async deleteSession({ sessionKey }: Foreign): Promise<void> {
    lastRuns.delete(sessionName(sessionKey));
  },
};

async function runEmbeddedAgent({ prompt, sessionKey, sessionId, ...rest }: Foreign): Promise<object> {
  const run = await endOf((await startRun({ ...rest, message: prompt, sessionKey: sessionKey ?? sessionId })).runId);
  const durationMs = (run.endedAt ?? 0) - (run.startedAt ?? 0);
  return { payloads: [{ text: run.text, isError: !run.ok }], meta: { durationMs, aborted: run.status === "aborted" } };
}

async function complete({ messages = [], systemPrompt, model, maxTokens }: Foreign): Promise<object> {
  const { system = [], other = [] } = Object.groupBy<string, Foreign>(messages, ({ role }) =>
    role === "system" ? role : "other",
  );
  const turns = other.map(({ role, content }) => (other.length > 1 ? `${role}: ` : "") + textOf(content));
  const instructions = [systemPrompt, ...system.map(({ content }) => textOf(content))].filter(Boolean).join("\n\n");
  const question = { model, maxTokens, system: instructions, content: turns.join("\n\n") };
  const answer = await asking("a model", (claw) => {
    const call = calls.getStore();
    return call ? call.models.chat(question) : claw.inBackground(({ models }) => models.chat(question));
  });
  return { ...answer, content: answer.text, agentId: host.agentId, usage: {} };
}

function enqueueSystemEvent(text: string, { sessionKey = "main" }: Foreign = {}): boolean {
  asking("a system event", (claw) => claw.runs.notify({ sessionKey }, text)).catch(logger.warn);
  return true;
}

/** Only a key that was stored for this plugin, as a placeholder. */
async function keyOf(provider: string): Promise<object> {
  const name = `${provider.toUpperCase().replace(/\W/g, "_")}_API_KEY`;
  if (process.env[name]) return { apiKey: process.env[name], source: `env: ${name}`, mode: "api-key" };
  trouble(
    `asked for your key for ${provider}. \`claw grants add plugin:${host.id} --secret ${name} --net <host>\` lends one`,
  );
  throw new ClawError("NOT_GRANTED", `The plugin has no key for ${provider}`);
}

/** For what a plugin does not need an answer from, and should outlive. */
function ignored<Result>(what: string, result: Result): () => Result {
  return () => {
    lacks(`runtime.${what}`);
    return result;
  };
}

export function createRuntime(channel: object): Foreign {
  const current = (): Foreign => host.config;
  const runtime = {
    version: HOST_VERSION,
    config: {
      ...{ loadConfig: current, current },
      ...{
        writeConfigFile: refuseConfigWrite,
        mutateConfigFile: refuseConfigWrite,
        replaceConfigFile: refuseConfigWrite,
      },
    },
    state: { resolveStateDir: () => host.stateDir },
    agent: {
      defaults: {},
      resolveAgentDir: (_config: unknown, id?: string) => agentDir(id),
      resolveAgentWorkspaceDir: () => host.workspaceDir,
      resolveAgentIdentity: () => undefined,
      resolveThinkingDefault: () => "off",
      resolveAgentTimeoutMs: ({ overrideMs }: Foreign = {}) => overrideMs ?? 600_000,
      async ensureAgentWorkspace({ dir = host.workspaceDir }: Foreign = {}): Promise<object> {
        mkdirSync(dir, { recursive: true });
        return { dir };
      },
      ...{ runEmbeddedPiAgent: runEmbeddedAgent, runEmbeddedAgent },
      session: {
        resolveStorePath: () => join(host.stateDir, "agents", host.agentId, "sessions", "sessions.json"),
        loadSessionStore: ignored("agent.session.loadSessionStore", {}),
        saveSessionStore: unsupported("runtime.agent.session.saveSessionStore"),
      },
    },
    subagent,
    llm: { complete },
    system: {
      ...{ enqueueSystemEvent, runCommandWithTimeout },
      requestHeartbeatNow: ignored("system.requestHeartbeatNow", undefined),
      formatNativeDependencyHint: () => "Install the plugin again with --build",
    },
    events: {
      onAgentEvent: ignored("events.onAgentEvent", () => {}),
      onSessionTranscriptUpdate: ignored("events.onSessionTranscriptUpdate", () => {}),
    },
    logging: { getChildLogger: () => logger, shouldLogVerbose: () => false },
    tools: {
      createMemorySearchTool: ignored("tools.createMemorySearchTool", null),
      createMemoryGetTool: ignored("tools.createMemoryGetTool", null),
      registerMemoryCli: ignored("tools.registerMemoryCli", undefined),
    },
    modelAuth: {
      getApiKeyForModel: ({ model }: Foreign) => keyOf(String(model?.provider)),
      resolveApiKeyForProvider: ({ provider }: Foreign) => keyOf(String(provider)),
    },
    media: mediaRuntime,
    channel,
  };
  return noticingGaps(runtime, "runtime");
}
