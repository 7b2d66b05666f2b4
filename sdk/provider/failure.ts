import type { ModelFailure } from "../protocol/conversation.ts";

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
const OVERFLOW =
  /(prompt|input) is too long|maximum (context|prompt|model) length|exceeds? .{0,40}context|context (length|size|window|limit).{0,40}exceed|input token count.{0,40}exceeds/i;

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

function retryAfterMs(headers: Headers | undefined): number | undefined {
  const exact = headers?.get("retry-after-ms");
  const standard = headers?.get("retry-after");
  const waits = [exact ? Number(exact) : Number.NaN];
  if (standard) waits.push(Number(standard) * 1000, Date.parse(standard) - Date.now());
  const wait = waits.find(Number.isFinite);
  return wait === undefined ? undefined : Math.max(0, wait);
}

export function classifyFailure({ status, message, kind = kindOfStatus(status), headers }: ServiceError): ModelFailure {
  const words = message.slice(0, MAX_MESSAGE_CHARS);
  // Some local servers make it a 500. A gateway's 502 to 529 is about the service, whatever words it passes on.
  const mayOverflow = kind === "invalid" || (kind === "unavailable" && (status ?? 500) === 500);
  const isOverflow = mayOverflow && OVERFLOW.test(words);
  const wait = retryAfterMs(headers);
  return {
    kind: isOverflow ? "overflow" : kind,
    message: words,
    ...(status !== undefined && { status }),
    ...(wait !== undefined && { retryAfterMs: wait }),
  };
}

/** Throw it when a stream ends without the event that closes an answer. */
export function endedEarly(): ModelError {
  return new ModelError({ kind: "network", message: "The model's answer broke off before its end" });
}

/** Turns what `work` throws into the failure that a provider returns. A cancelled call still throws. */
export async function orFailure<Result>(
  signal: AbortSignal,
  failureOf: (error: unknown) => ModelFailure,
  work: () => Promise<Result>,
): Promise<Result | { failure: ModelFailure }> {
  try {
    return await work();
  } catch (error) {
    signal.throwIfAborted();
    return { failure: failureOf(error) };
  }
}
