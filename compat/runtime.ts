// `api.runtime`, but for its `channel`.
import { execFile } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { ClawError } from "claw/sdk";
import { type Foreign, HOST_VERSION, host, lacks, trouble, unsupported } from "./host.ts";
import { logger } from "./logger.ts";
import { openChannelIngressQueue } from "./plugin-sdk/ingress.ts";
import { detectMime, loadWebMedia, mediaKindFromMime } from "./plugin-sdk/media-store.ts";
import { openKeyedStore, openSyncKeyedStore } from "./plugin-sdk/stores.ts";
import { complete, enqueueSystemEvent, OWNERS_MODEL, runEmbeddedAgent, subagent } from "./runs.ts";
import { agentDir } from "./session.ts";

const MAX_OUTPUT_BYTES = 16 * 1024 * 1024;
/** What awaiting, printing and interop look for. */
const PROBES = /^(then|toJSON|__esModule|\$\$typeof|inspect|constructor)$/;

/** A member that claw lacks stays undefined, since plugins test for one, and the owner is told of it. */
function noticingGaps<Part extends object>(part: Part, path: string): Part {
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
      const isLate = killed && error?.code !== "ERR_CHILD_PROCESS_STDIO_MAXBUFFER";
      const termination = (isLate && "timeout") || (signal ? "signal" : "exit");
      resolve({ pid, stdout, stderr, code, signal, killed, termination });
    });
    child.stdin?.on("error", () => {}).end(input);
  });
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
    state: { resolveStateDir: () => host.stateDir, openKeyedStore, openSyncKeyedStore, openChannelIngressQueue },
    agent: {
      defaults: OWNERS_MODEL,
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
    media: { loadWebMedia, detectMime, mediaKindFromMime },
    channel,
  };
  return noticingGaps(runtime, "runtime");
}
