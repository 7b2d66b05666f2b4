// What a plugin's send came to, in the terms by which claw decides on a retry.
import { type ChannelFailure, type ChannelOutcome, describeError } from "claw/sdk";
import type { Foreign } from "../host.ts";

/** Plugins throw plain errors, so only these words tell that trying again is of no use. */
const HOPELESS = /only supports?|not support|unsupported|not configured/i;

function failureOf(error: Foreign): ChannelFailure {
  const message = (typeof error === "string" ? error : describeError(error)).slice(0, 2000);
  const status = Number(error?.status ?? error?.statusCode ?? error?.response?.status);
  if (status === 429) {
    const seconds = Number(error.response?.headers?.["retry-after"]);
    return { kind: "rateLimit", message, ...(seconds >= 0 && { retryAfterMs: seconds * 1000 }) };
  }
  const isRefused = [400, 404, 410, 413, 422].includes(status) || HOPELESS.test(message);
  return { kind: isRefused ? "rejected" : "unavailable", message };
}

export async function outcomeOf(send: () => unknown): Promise<ChannelOutcome> {
  try {
    const result: Foreign = await send();
    if (result?.ok === false) return { failure: failureOf(result.error ?? "The plugin could not send it") };
    const id = result?.messageId ?? result?.messageIds?.[0];
    return id ? { messageId: String(id).slice(0, 200) } : {};
  } catch (error) {
    return { failure: failureOf(error) };
  }
}
