// What WhatsApp's codes mean. They are modelled on HTTP's.
import { type ChannelFailure, ClawError, describeError } from "claw/sdk";

/** The library's own, for a connection that ended or timed out. */
const CONNECTION = [401, 408, 428, 440];
const MEANINGS: Record<number, string> = {
  403: "This number may not write there",
  404: "There is no such chat",
  463: "WhatsApp restricts this number from starting chats. The other side must write first",
};

export const statusOf = (error: unknown): number | undefined =>
  (error as { output?: { statusCode?: number } } | undefined)?.output?.statusCode;

export function refusalFor(code: number): ChannelFailure {
  const message = `${MEANINGS[code] ?? "WhatsApp refused it"} (${code})`;
  if (code === 429) return { kind: "rateLimit", message };
  return { kind: code >= 400 && code < 500 && !CONNECTION.includes(code) ? "rejected" : "unavailable", message };
}

export function failureOf(error: unknown): ChannelFailure {
  const message = describeError(error).slice(0, 500);
  if (error instanceof ClawError) return { kind: error.code === "REFUSED" ? "rejected" : "unavailable", message };
  // The server's answer to a query has its code in `data`.
  const { data } = Object(error);
  const { kind } = refusalFor(typeof data === "number" ? data : (statusOf(error) ?? 500));
  return { kind, message };
}
