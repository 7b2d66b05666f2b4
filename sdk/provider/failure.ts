import type { ChatRequest, ModelFailure } from "../protocol/conversation.ts";

type Kind = ModelFailure["kind"];

/** Carries a classified failure up through a vendor's library. */
export class ModelError extends Error {
  readonly failure: ModelFailure;

  constructor(failure: ModelFailure) {
    // Not the failure's own words: client libraries discard an error whose message mentions a timeout.
    super("The model call failed");
    this.failure = failure;
  }
}

/** An error that a service sent, as a response or inside a stream. */
export interface ServiceError {
  status?: number | undefined;
  message: string;
  /** What the error's type or code means, where that says more than its status. */
  kind?: Kind | undefined;
  headers?: Headers | undefined;
}

const MAX_MESSAGE_CHARS = 1000;
// Most servers give a prompt that is too long a plain 400, so only the words tell it apart.
const OVERFLOW = new RegExp(
  [
    "(prompt|input) is too long",
    "maximum (context|prompt|model) length",
    "(exceeds?|longer than|greater than) [\\w ']{0,40}context",
    "context[ _](length|size|window|limit)[\\w ()]{0,40}exceed",
    "input token count[\\w ()]{0,40}(exceeds|only supports)",
    "exceeded model token limit",
    "loaded with (a )?context length",
  ].join("|"),
  "gi",
);
/** Whatever a server quotes comes after one of these. */
const QUOTATION = /[:"`{[\n]|(?<!\w)'/;

function kindOfStatus(status: number | undefined): Kind {
  if (status === undefined || status === 408 || status === 409 || status >= 500) return "unavailable";
  const kinds: Record<number, Kind> = {
    401: "auth",
    402: "billing",
    403: "auth",
    404: "notFound",
    413: "overflow",
    429: "rateLimit",
  };
  return kinds[status] ?? "invalid";
}

/** How long an answer asks its client to wait. */
export function retryAfterMs(headers: Headers | undefined): number | undefined {
  const exact = headers?.get("retry-after-ms");
  const standard = headers?.get("retry-after");
  const waits = [exact ? Number(exact) : Number.NaN];
  if (standard) waits.push(Number(standard) * 1000, Date.parse(standard) - Date.now());
  const wait = waits.find(Number.isFinite);
  return wait === undefined ? undefined : Math.max(0, wait);
}

export function classifyFailure({ status, message, kind = kindOfStatus(status), headers }: ServiceError): ModelFailure {
  const wait = retryAfterMs(headers);
  return {
    kind,
    message: message.slice(0, MAX_MESSAGE_CHARS),
    ...(status !== undefined && { status }),
    ...(wait !== undefined && { retryAfterMs: wait }),
  };
}

/** Throw it when a stream ends without the event that closes an answer. */
export function endedEarly(): ModelError {
  return new ModelError({ kind: "network", message: "The model's answer broke off before its end" });
}

/** Words in the server's own opening always count. Later ones may be a quotation, and count unless the request has them. */
export function saysOverflow({ kind, status = 500, message }: ModelFailure, request: object): boolean {
  // Some local servers make it a 500. A gateway's 502 to 529 is about the service, whatever words it passes on.
  if (kind !== "invalid" && !(kind === "unavailable" && status === 500)) return false;
  if (message.split(QUOTATION, 1)[0]?.match(OVERFLOW)) return true;
  return (message.match(OVERFLOW) ?? []).some((words) => !JSON.stringify(request).includes(words));
}

/**
 * Turns what `work` throws into the failure that a provider returns. A cancelled call still throws. Give a chat's
 * `request` too, and an overflow that the service marks by words alone is recognised.
 */
export async function orFailure<Result>(
  signal: AbortSignal,
  failureOf: (error: unknown) => ModelFailure,
  work: () => Promise<Result>,
  request?: ChatRequest,
): Promise<Result | { failure: ModelFailure }> {
  try {
    return await work();
  } catch (error) {
    signal.throwIfAborted();
    const failure = failureOf(error);
    return { failure: request && saysOverflow(failure, request) ? { ...failure, kind: "overflow" } : failure };
  }
}
