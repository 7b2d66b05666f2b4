import {
  type Claw,
  ClawError,
  chatChoiceOf,
  defineExtension,
  describeError,
  errorCode,
  passOn,
  type RouteRequest,
  type RouteResponse,
  type RunState,
  withoutAck,
} from "claw/sdk";
import { type HookSettings, invalid, type Note, runFor, wakeFor } from "./actions.ts";
import { applyMapping, type Body, findMapping, trimSlashes } from "./mappings.ts";

const MAX_BODY_BYTES = 256 * 1024;
const MAX_KEY_CHARS = 256;
const RETRY_AFTER_SECONDS = 30;
const FAILURE_PAUSE_MS = 3_600_000;
const STATUSES: Record<string, number> = {
  INVALID_REQUEST: 400,
  NOT_FOUND: 404,
  TOO_LARGE: 413,
  QUEUE_FULL: 429,
  TOO_MANY_EVENTS: 429,
  NOT_IMPLEMENTED: 501,
};

function parse(bytes: Uint8Array): unknown {
  try {
    return JSON.parse(new TextDecoder().decode(bytes).trim() || "{}");
  } catch {
    throw invalid("The body is not JSON");
  }
}

async function replayKey({ headers }: RouteRequest, path: string, body: Body): Promise<string | undefined> {
  const given = headers["idempotency-key"] ?? headers["x-openclaw-idempotency-key"] ?? body.idempotencyKey;
  if (given === undefined || given === null || given === "") return undefined;
  if (typeof given !== "string" || given.length > MAX_KEY_CHARS)
    throw invalid(`The idempotency key must be text of at most ${MAX_KEY_CHARS} characters`);
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(JSON.stringify([path, given])));
  return Array.from(new Uint8Array(digest, 0, 16), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

async function serve(claw: Claw, request: RouteRequest): Promise<object> {
  const { maxBodyBytes = MAX_BODY_BYTES, mappings = [], presets = [] } = (claw.settings as HookSettings).hooks ?? {};
  if (request.bytes.length > maxBodyBytes)
    throw new ClawError("TOO_LARGE", `The body is over ${maxBodyBytes} bytes`, "See hooks.maxBodyBytes");
  const payload = parse(request.bytes);
  const body: Body = Object(payload);
  const path = trimSlashes(request.path);
  const key = await replayKey(request, path, body);
  if (path === "wake") return wakeFor(claw, { body, key });
  if (path === "agent") return runFor(claw, { body, key });

  const query = Object.fromEntries(new URLSearchParams(request.query));
  const facts = { payload, headers: request.headers, query, path, now: new Date().toISOString() };
  const mapping = findMapping(mappings, presets, facts);
  if (!mapping) throw new ClawError("NOT_FOUND", "No mapping takes this request", "See hooks.mappings");
  // It may be there to filter, so going on without it would be wrong.
  if (mapping.transform)
    throw new ClawError(
      "NOT_IMPLEMENTED",
      "This mapping has a transform, which claw does not run",
      "Use a template, or a plugin with a route",
    );
  return (mapping.action === "wake" ? wakeFor : runFor)(claw, { body: applyMapping(mapping, facts), mapping, key });
}

/** The caller has gone, so the owner hears of a failure, at most once an hour. */
async function onRunEnd(claw: Claw, run: RunState, { name, to }: Note): Promise<void> {
  const text = run.ok && withoutAck(run.text);
  const words = { run, from: name, key: run.runId };
  if (text && to) await passOn(claw, { ...words, text, to: chatChoiceOf(to) });
  else if (text)
    await claw.runs.notify(
      { sessionKey: "main", agentId: run.sessionKey.split(":")[1] },
      `${name} was answered: ${text.slice(0, 2000)}`,
      { isQuiet: true },
    );
  if (run.ok || run.status === "aborted" || run.failure === "SPEND_CAP") return;
  const key = `failure:${Math.floor((run.endedAt ?? 0) / FAILURE_PAUSE_MS)}`;
  await passOn(claw, { from: name, key, text: `${name} could not be handled: ${run.text}`, to: "owner" });
}

export default defineExtension((claw) => ({
  routes: {
    async "/hooks"(request): Promise<RouteResponse> {
      const answer = (status: number, body: object): RouteResponse => ({
        status,
        contentType: "application/json",
        text: JSON.stringify(body),
      });
      try {
        return answer(200, await serve(claw, request));
      } catch (error) {
        const status = STATUSES[errorCode(error) ?? ""];
        if (!status) throw error;
        return {
          ...answer(status, { ok: false, error: describeError(error) }),
          retryAfterSeconds: status === 429 ? RETRY_AFTER_SECONDS : undefined,
        };
      }
    },
  },
  onRunEnd: (run, note) => onRunEnd(claw, run, JSON.parse(note)),
}));
