// The gateway's core in this process: real runs, policy and SQLite, with functions in place of the sandboxes of the
// provider and the tools. Each request is judged as a strict provider would. It imports nothing from vitest.
import { randomUUID } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { receive } from "../../core/gateway/inbound.ts";
import { closeServices, createServices } from "../../core/gateway/services.ts";
import { Home } from "../../core/host/home.ts";
import { OWNER } from "../../core/lanes/run.ts";
import { Scrubber } from "../../core/policy/scrub.ts";

const NO_USAGE = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
const MODELS = [
  { id: "small", contextWindow: 12_000, maxTokens: 1000, input: ["text", "image"] },
  { id: "tiny", contextWindow: 4000, maxTokens: 500, input: ["text", "image"] },
  { id: "tinier", contextWindow: 3400, maxTokens: 500, input: ["text"] },
  { id: "large", contextWindow: 200_000, maxTokens: 1000, input: ["text", "image"] },
];

/** Not claw's estimate: four ASCII characters to a token, and one token for any other. */
function countTokens(text) {
  const others = (Buffer.byteLength(text) - text.length) / 2;
  return Math.ceil((text.length - others) / 4 + others);
}

const wordsOf = (block) => block.text ?? (block.type === "toolCall" ? JSON.stringify(block.arguments) : "");
export const textOf = ({ content }) => content.map(wordsOf).join("\n");

const toolTokens = new WeakMap();

export function sizeOf({ system, tools, messages }) {
  if (!toolTokens.has(tools)) toolTokens.set(tools, countTokens(JSON.stringify(tools)));
  let size = countTokens(system) + toolTokens.get(tools);
  for (const { content } of messages) {
    size += 3;
    for (const block of content) size += block.type === "image" ? 1500 : countTokens(wordsOf(block));
  }
  return size;
}

/** Why a provider would refuse a request, if it would. */
function faultIn({ model, messages }, size) {
  if (size + model.maxTokens > model.contextWindow) return `${size} tokens for ${model.id}`;
  if (messages[0]?.role !== "user") return "it does not begin with the user";
  if (messages.at(-1).role === "assistant") return "it ends with the assistant";
  const ids = new Set();
  let open = [];
  for (const { role, content, toolCallId } of messages) {
    if (content.length === 0 || content.some(({ text }) => text === "")) return "empty content";
    if (content.some(({ text }) => text?.isWellFormed() === false)) return "half a character";
    if (!model.input.includes("image") && content.some(({ type }) => type === "image")) return "an image";
    if (role === "toolResult") {
      if (toolCallId !== open.shift()) return "a result without its call";
      continue;
    }
    if (open.length > 0) return "a call without its result";
    open = content.flatMap(({ id }) => id ?? []);
    if (open.some((id) => ids.size === ids.add(id).size)) return "two calls with one id";
  }
  return open.length > 0 ? "a call without its result" : undefined;
}

function kindOf({ tools, system, messages }) {
  if (tools.length === 0 && system.includes("summary")) return "summary";
  return textOf(messages.findLast(({ role }) => role === "user")).includes("memory flush") ? "flush" : "chat";
}

/** A reply is text, a list of `[tool, arguments]`, `{ failure }`, or part of a `ChatReply`. */
function replyFrom(given) {
  if (given.failure) return { failure: { message: "refused", ...given.failure } };
  const base = { stopReason: "stop", usage: NO_USAGE };
  if (typeof given === "string") return { ...base, content: [{ type: "text", text: given }] };
  if (!Array.isArray(given)) return { ...base, ...given };
  // Numbered from zero each time, as some servers do.
  const content = given.map(([name, args], index) => ({ type: "toolCall", id: `c${index}`, name, arguments: args }));
  return { ...base, stopReason: "toolUse", content };
}

/** `defaults` is `agents.defaults`. Set `respond(request, options)` and `tool(invocation)` on the result. */
export function innerGateway(folder, defaults = {}, config = {}) {
  const path = join(folder, ".claw");
  mkdirSync(path, { recursive: true });
  const providers = { test: { baseUrl: "http://127.0.0.1:9/v1", api: "openai-completions", models: MODELS } };
  const configure = (changes) => {
    const agents = { defaults: { model: "test/small", ...defaults, ...changes } };
    writeFileSync(join(path, "openclaw.json"), JSON.stringify({ models: { providers }, agents, ...config }));
  };
  configure({});

  async function call(method, params, options) {
    // As with a sandbox, nothing happens before the caller has begun to wait.
    await undefined;
    if (method === "tool") {
      const result = await inner.tool(params);
      return typeof result === "string" ? { content: [{ type: "text", text: result }] } : result;
    }
    const size = sizeOf(params);
    const fault = faultIn(params, size);
    if (fault) inner.faults.push(fault);
    const request = { ...params, kind: kindOf(params), size };
    inner.requests.push(request);
    return replyFrom(await inner.respond(request, options));
  }
  const supervisor = { use: async (_spec, work) => work({ call }), stop() {}, status: () => [] };
  const note = (line) => inner.warnings.push(line);
  const log = { debug() {}, info() {}, warn: note, error: (line) => inner.faults.push(line) };
  const home = new Home({ HOME: folder, CLAW_HOME: path }, log);
  const services = createServices({ home, log, scrubber: new Scrubber(), supervisor, port: () => undefined });
  const never = new AbortController().signal;

  const inner = {
    services,
    configure,
    requests: [],
    faults: [],
    warnings: [],
    respond: (request) => (request.kind === "summary" ? "The summary." : "Fine."),
    tool: () => "Done.",
    /** Gives the run's outcome. */
    async say(text, { session = "main", from = OWNER, options = {}, images = [] } = {}) {
      const message = { id: randomUUID(), from, sessionKey: `agent:main:${session}`, text, images, options };
      return (await services.runner.wait(receive(message, services).run.id, never)).outcome;
    },
    stop: (session = "main") => services.runner.stop(`agent:main:${session}`),
    /** All of a session's transcript, oldest first. */
    entries(session = "main") {
      const { id } = services.sessions.find(`agent:main:${session}`);
      return [...services.transcripts.allBackwards(id)].map(([entry]) => entry).reverse();
    },
    async close() {
      await services.runner.close();
      await closeServices(services);
      home.db.close();
    },
  };
  return inner;
}
