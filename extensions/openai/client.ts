import { classifyFailure, type ModelFailure, modelFetch, reuseClients, transportFailure } from "claw/sdk";
import { APIConnectionError, APIError, OpenAI } from "openai";

const DAY_MS = 24 * 60 * 60 * 1000;
/** As local servers print their address. They all serve this API under /v1. */
const BARE_HOST_AND_PORT = /^(https?:\/\/[^/]+:\d+)\/*$/;

export const clientFor = reuseClients(
  ({ baseUrl, apiKey, headers }) =>
    new OpenAI({
      baseURL: baseUrl.replace(BARE_HOST_AND_PORT, "$1/v1"),
      // The library insists on a key. With none, the header that it makes of this one is removed below.
      apiKey: apiKey ?? "unused",
      defaultHeaders: { ...(apiKey === undefined && { authorization: null }), ...headers },
      fetch: modelFetch,
      // Retries and deadlines are the core's.
      maxRetries: 0,
      timeout: DAY_MS,
      logLevel: "off",
    }),
);

/** Codes and types that say more than the status does, or come in a stream, where there is none. */
const KIND_OF_CODE = new Map<unknown, ModelFailure["kind"]>([
  ["insufficient_quota", "billing"],
  ["billing_hard_limit_reached", "billing"],
  ["billing_not_active", "billing"],
  ["context_length_exceeded", "overflow"],
  ["exceed_context_size_error", "overflow"],
  ["rate_limit_exceeded", "rateLimit"],
  ["model_not_found", "notFound"],
  ["invalid_api_key", "auth"],
]);

function uncodedKind(
  { code, type, error }: APIError,
  status: number | undefined,
  message: string,
): ModelFailure["kind"] | undefined {
  // OpenRouter gives a 403 to input that its moderation flagged, which is no fault of the key's.
  if ((error as { metadata?: { flagged_input?: string } })?.metadata?.flagged_input !== undefined) return "invalid";
  // xAI gives a 400 to a wrong key.
  if (status === 400 && message.startsWith("Incorrect API key provided")) return "auth";
  return status === undefined && /^invalid_|_policy/m.test(`${code}\n${type}`) ? "invalid" : undefined;
}

export function failureOf(error: unknown): ModelFailure {
  if (!(error instanceof APIError) || error instanceof APIConnectionError) return transportFailure(error);
  const { code, type, headers } = error;
  // Inside a stream, OpenRouter, vLLM and llama.cpp put the status in `code`.
  const status = error.status ?? (/^[45]\d\d$/.test(String(code)) ? Number(code) : undefined);
  const words: unknown = typeof error.error === "string" ? error.error : error.error?.message;
  const message = typeof words === "string" && words ? words : error.message;
  const kind = KIND_OF_CODE.get(code) ?? KIND_OF_CODE.get(type) ?? uncodedKind(error, status, message);
  return classifyFailure({ status, headers, kind, message });
}
