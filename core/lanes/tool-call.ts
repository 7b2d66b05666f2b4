// One tool call, from the model's words to a result that it can read. Every failure becomes such a result.

import { setTimeout as sleep } from "node:timers/promises";
import type {
  Content,
  ImageBlock,
  ToolCallBlock,
  ToolDefinition,
  ToolResult,
} from "../../sdk/protocol/conversation.ts";
import { ClawError, describeError, errorCode } from "../../sdk/protocol/error.ts";
import type { Prefix } from "../context/assembler.ts";
import * as builtIn from "../context/built-in-tools.ts";
import { head, textBlock, textOf } from "../context/content.ts";
import { searchSkills } from "../context/skills/prompt.ts";
import type { Tool } from "../context/toolset.ts";
import type { NewEntry, Transcripts } from "../context/transcripts.ts";
import type { CallContext } from "../host/call-handles.ts";
import type { ExtensionHost } from "../host/extension-host.ts";
import { flowOf } from "../host/flow-call.ts";
import { isUntrusted, untrusted } from "../policy/flow-store.ts";
import type { Scrubber } from "../policy/scrub.ts";
import { type Audit, enforce, type Verdict } from "../policy/verdict.ts";
import { validate } from "../state/validate.ts";
import { isClientTool, PASSED_TO_CLIENT } from "./client-tools.ts";
import { instructionsFor, READER, ReaderArguments, valueIn } from "./flow-reader.ts";
import { underFlow } from "./flow-tools.ts";
import { guardedArguments } from "./hook-changes.ts";
import type { Hooks, Occasion } from "./hooks.ts";

export interface ToolServices {
  host: ExtensionHost;
  hooks: Hooks;
  transcripts: Transcripts;
  scrubber: Scrubber;
  audit: Audit;
}

export interface ToolRequest {
  call: ToolCallBlock;
  run: Occasion;
  prefix: Prefix;
  sessionId: string;
  context: CallContext;
  maxResultChars: number;
  /** Characters of images that the run may still keep. Its calls share it. */
  imageRoom: { chars: number };
  signal: AbortSignal;
  onProgress(text: string): void;
  /** Narrows what the run may call. */
  refuse?: ((tool: Tool) => Verdict | undefined) | undefined;
}

type Sourced = ToolResult & { source: string };

const RETRY_DELAYS_MS = [100, 400];
/** An error with any other code was meant, by the tool or by policy, and would only come again. */
const UNEXPECTED = ["FAILED", "EGRESS_FAILED", "EXTENSION_INTERRUPTED"];
const MAX_PROGRESS_LINES = 1000;
const MAX_DETAILS_CHARS = 32_000;
const MAX_WATCHED_CHARS = 200_000;
const MAX_IMAGE_CHARS = 5 * 1024 * 1024;
/** Room for the marker that says how to read on. */
const MARKER_CHARS = 200;

const fromClaw = (text: string): Sourced => ({ source: "claw", content: [textBlock(text)] });

/** A group's owner and its guests share a session, but not what their tools have returned. */
const shelfOf = ({ sessionId, run }: ToolRequest): string => [sessionId, ...run.authority].join(" ");

function readOn(text: string, output: number, offset: number, maxChars: number): string {
  const page = head(text.slice(offset, offset + maxChars), maxChars - MARKER_CHARS);
  const end = offset + page.length;
  if (end >= text.length) return page;
  const call = JSON.stringify({ id: builtIn.TOOL_OUTPUT, args: { output, offset: end } });
  return `${page}\n[Clipped: ${text.length - end} more characters. Read on with tool_call ${call}]`;
}

function answerBuiltIn(name: string, args: unknown, request: ToolRequest, services: ToolServices): Sourced | undefined {
  const subject = `The arguments of ${name} are wrong`;
  if (name === builtIn.TOOL_SEARCH.name) {
    const { query } = validate(builtIn.SearchArguments, args, "INVALID_ARGUMENTS", subject);
    const { toolset, skills } = request.prefix;
    const tools = builtIn.searchTools<Tool | ToolDefinition>(
      [...toolset.allowed, ...(query.trim() ? [READER] : [])],
      query,
    );
    // What a server says of its tools is its own text, which nobody has accepted.
    const servers = tools.flatMap((tool) =>
      "extension" in tool && tool.extension.found ? tool.extension.principal : [],
    );
    request.context.flow?.bring(servers.map(untrusted));
    const rows = [
      ...tools.map(({ name: id, description, parameters }) => ({ id, description, parameters })),
      ...searchSkills(skills, query).map(({ name: skill, description, file: location }) => ({
        skill,
        description,
        location,
      })),
    ];
    return fromClaw(
      rows.map((row) => JSON.stringify(row)).join("\n") || "No tool matches. Try other words, or an empty query.",
    );
  }
  if (name !== builtIn.TOOL_OUTPUT) return undefined;
  const { output, offset = 0 } = validate(builtIn.OutputArguments, args, "INVALID_ARGUMENTS", subject);
  const kept = services.transcripts.findOutput(shelfOf(request), output);
  if (!kept)
    throw new ClawError("INVALID_ARGUMENTS", `This conversation has no output ${output}, or it is no longer kept`);
  return { source: kept.source, content: [textBlock(readOn(kept.text, output, offset, request.maxResultChars))] };
}

/** The tool and the arguments that a call really means. */
function unwrap({ name, arguments: args, malformed }: ToolCallBlock): [string, Record<string, unknown>] {
  if (malformed !== undefined) {
    const message = `The arguments were not a JSON object: ${head(malformed, 200)}`;
    throw new ClawError("INVALID_ARGUMENTS", message, "If they were cut off for length, do the work in smaller parts");
  }
  if (name !== builtIn.TOOL_CALL.name) return [name, args];
  const inner = validate(builtIn.CallArguments, args, "INVALID_ARGUMENTS", "The arguments of tool_call are wrong");
  return [inner.id, inner.args ?? {}];
}

function checkedArguments(
  { name, argumentAliases = {}, schema, parameters }: Tool,
  given: object,
): Record<string, unknown> {
  const entries = Object.entries(structuredClone(given));
  const realName = (key: string): string => (Object.hasOwn(argumentAliases, key) && argumentAliases[key]) || key;
  const required = Array.isArray(parameters.required) ? parameters.required : [];
  const args = Object.fromEntries(
    entries
      .filter(([key]) => realName(key) === key || !Object.hasOwn(given, realName(key)))
      .map(([key, value]) => [realName(key), value] as const)
      // Models often write null for an optional argument that they mean to leave out.
      .filter(([key, value]) => value !== null || (required.includes(key) && allowsNull(parameters, key))),
  );
  const problem = schema.problemWith(args);
  if (!problem) return args;
  const remedy = `Its parameters are ${head(JSON.stringify(parameters), 2000)}`;
  throw new ClawError("INVALID_ARGUMENTS", `The arguments of ${name} are wrong: ${problem}`, remedy);
}

function allowsNull({ properties }: Tool["parameters"], key: string): boolean {
  return JSON.stringify(Object(properties)[key] ?? "").includes('"null"');
}

async function invoke(
  tool: Tool,
  args: Record<string, unknown>,
  request: ToolRequest,
  host: ExtensionHost,
): Promise<ToolResult> {
  const { call, context, maxResultChars, signal } = request;
  let lines = 0;
  const onItem = ({ text }: { text: string }): void => {
    if (++lines <= MAX_PROGRESS_LINES) request.onProgress(text);
  };
  const allowedTools = request.prefix.toolset.allowed.flatMap(({ name, extension }) =>
    extension === tool.extension ? name : [],
  );
  const invocation = { name: tool.name, args, toolCallId: call.id, maxResultChars, allowedTools };
  for (let attempt = 0; ; attempt++) {
    try {
      return await host.callTool(tool.extension, invocation, context, { signal, onItem });
    } catch (error) {
      const delay = RETRY_DELAYS_MS[attempt];
      if (!tool.idempotent || delay === undefined || !UNEXPECTED.includes(errorCode(error) ?? "")) throw error;
      await sleep(delay, undefined, { signal });
    }
  }
}

/** Tells the hooks that watch this tool how the call went. */
async function watched(
  use: { toolName: string; toolCallId: string; params: object },
  { run }: ToolRequest,
  { hooks, scrubber }: ToolServices,
  calling: Promise<ToolResult>,
): Promise<ToolResult> {
  const startedAt = Date.now();
  const tell = ({ content, isError }: ToolResult): void => {
    const payload = (): object => {
      // Scrubbed before it is cut, as half a secret would no longer be known.
      const text = head(scrubber.text(textOf(content)), MAX_WATCHED_CHARS);
      const result = { content: [textBlock(text)], isError };
      return { ...use, result, error: isError ? text : undefined, durationMs: Date.now() - startedAt };
    };
    void hooks.observe("after_tool_call", run, payload, use.toolName);
  };
  calling.then(tell, (error) => tell({ content: [textBlock(describeError(error))], isError: true }));
  return calling;
}

async function perform(request: ToolRequest, services: ToolServices): Promise<Sourced> {
  const { call, run, context, signal } = request;
  let source = "claw";
  try {
    const [name, given] = unwrap(call);
    if (isClientTool(run, call.name)) return fromClaw(PASSED_TO_CLIENT);
    const toolset = await services.host.toolsFor(request.prefix.toolset, name, signal, given.query);
    if (name === READER.name && !context.flow?.isQuarantined) return await readApart(given, request, services);
    const answer = answerBuiltIn(name, given, { ...request, prefix: { ...request.prefix, toolset } }, services);
    if (answer) return answer;
    const tool = toolset.byName.get(name.toLowerCase());
    if (!tool) throw new ClawError("UNKNOWN_TOOL", `There is no tool "${name}"`, "Look for one with tool_search");
    const principal = `agent:${context.agentId}`;
    enforce(services.audit, {
      principal,
      action: "tool",
      target: tool.name,
      verdict: request.refuse?.(tool) ?? tool.verdict,
      runId: context.runId,
    });
    source = tool.extension.principal;
    const use = { toolName: tool.name, toolCallId: call.id, params: checkedArguments(tool, given) };
    const guarded = await guardedArguments(services.hooks, run, use, signal);
    const params = guarded === use.params ? guarded : checkedArguments(tool, guarded);
    const open = { ...context, ended: signal, questionsAsked: 0 };
    const flowing = { tool, args: params, call: open, system: request.prefix.system };
    const calling = underFlow(flowing, services.host.services, () => invoke(tool, params, request, services.host));
    return { ...(await watched({ ...use, params }, request, services, calling)), source };
  } catch (error) {
    signal.throwIfAborted();
    return { source, content: [textBlock(describeError(error))], isError: true };
  }
}

/** The other tool's result, and its errors, which may quote a page, reach only a model that has no tools. */
async function readApart(given: unknown, request: ToolRequest, services: ToolServices): Promise<Sourced> {
  const { call, context, signal } = request;
  const { home, modelTasks } = services.host.services;
  const reading = validate(ReaderArguments, given, "INVALID_ARGUMENTS", `The arguments of ${READER.name} are wrong`);
  const system = instructionsFor(reading);
  flowOf(home.db, context).isQuarantined = true;
  const inner = { ...call, name: reading.tool, arguments: reading.args ?? {} };
  const { source, content, isError } = await perform({ ...request, call: inner, onProgress() {} }, services);
  const text = head(textOf(content), request.maxResultChars);
  const hasRead =
    flowOf(home.db, context).brought.some(isUntrusted) ||
    request.prefix.toolset.finders.some(({ principal }) => principal === source);
  if (isError && !hasRead) return { ...fromClaw(text), isError };
  if (isError) throw new ClawError("FAILED", `${reading.tool} failed or was refused`, "Call it directly to see why");
  const asker = { principal: `agent:${context.agentId}`, call: context, signal };
  const reply = await (await modelTasks()).chat(asker, { system, content: text || "(no text)" });
  return fromClaw(valueIn(reply.text, reading));
}

function keptImage(image: ImageBlock, room: ToolRequest["imageRoom"]): Content[number] {
  if (image.data.length > MAX_IMAGE_CHARS) return textBlock("[An image over 5 MB is left out.]");
  if (image.data.length > room.chars) return textBlock("[An image is left out: this turn holds too many.]");
  room.chars -= image.data.length;
  return image;
}

/** Rejects only when the run is aborted. */
export async function runToolCall(request: ToolRequest, services: ToolServices): Promise<NewEntry> {
  const { call, maxResultChars } = request;
  // Before anything is awaited, so that the calls of one step do not label each other.
  const flow = flowOf(services.host.services.home.db, request.context);
  const { source, content, isError, details } = await perform(request, services);
  // Even a complaint about its arguments quotes a server.
  if (isError && request.prefix.toolset.finders.some(({ principal }) => principal === source))
    flow.bring([untrusted(source)]);
  // Scrubbed before it is clipped, as half a secret would no longer be known.
  let text = services.scrubber.text(textOf(content)).toWellFormed();
  if (text.length > maxResultChars) {
    text = readOn(text, services.transcripts.keepOutput(shelfOf(request), source, text), 0, maxResultChars);
  }
  const images = content.filter((block) => block.type === "image").map((image) => keptImage(image, request.imageRoom));
  const words = text || images.length === 0 ? [textBlock(text || "(no output)")] : [];
  const keptDetails = (JSON.stringify(details)?.length ?? 0) <= MAX_DETAILS_CHARS ? details : undefined;
  const result = { content: [...words, ...images], isError: isError === true, details: keptDetails };
  return { source, message: { role: "toolResult", toolCallId: call.id, toolName: call.name, ...result } };
}
