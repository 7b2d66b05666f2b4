import { BaseAnthropic } from "@anthropic-ai/sdk/client";
import { APIConnectionError, APIError } from "@anthropic-ai/sdk/core/error";
import { classifyFailure, type ModelFailure, modelFetch, reuseClients, transportFailure } from "claw/sdk";

const DAY_MS = 24 * 60 * 60 * 1000;

// The base class leaves out the library's resources, which are three quarters of its size.
export const clientFor = reuseClients(
  ({ baseUrl, apiKey, headers }) =>
    new BaseAnthropic({
      baseURL: baseUrl.replace(/(\/v1)?\/*$/, ""),
      // Given none, the library would search for credentials. The header that it makes of this one is removed below.
      apiKey: "unused",
      defaultHeaders: {
        authorization: null,
        "x-api-key": apiKey ?? null,
        // The version that compatible servers and proxies also speak.
        "anthropic-version": "2023-06-01",
        ...headers,
      },
      fetch: modelFetch,
      // Retries and deadlines are the core's.
      maxRetries: 0,
      timeout: DAY_MS,
      streamIdleTimeout: null,
      logLevel: "off",
    }),
);

/** An error inside a stream has no status of its own. */
const KIND_OF_TYPE = new Map<unknown, ModelFailure["kind"]>([
  ["invalid_request_error", "invalid"],
  ["authentication_error", "auth"],
  ["permission_error", "auth"],
  ["billing_error", "billing"],
  ["not_found_error", "notFound"],
  ["request_too_large", "overflow"],
  ["rate_limit_error", "rateLimit"],
]);

export function failureOf(error: unknown): ModelFailure {
  if (!(error instanceof APIError) || error instanceof APIConnectionError) return transportFailure(error);
  const { status, headers, type, errorCode } = error;
  const message = typeof error.apiMessage === "string" ? error.apiMessage : error.message;
  // An empty balance and a spending cap come as a 400 or a 429.
  const isBilling = /spend_limit|billing/.test(errorCode ?? "") || message.startsWith("Your credit balance is too low");
  const kind = status === undefined ? KIND_OF_TYPE.get(type) : undefined;
  return classifyFailure({ status, headers, message, kind: isBilling ? "billing" : kind });
}
