import { callService, classifyFailure, type Endpoint, type ErrorResponse, type ModelFailure } from "claw/sdk";

export interface GoogleError {
  code?: number;
  message?: string;
  status?: string;
  details?: { reason?: string; retryDelay?: string }[];
}

export interface Part {
  text?: string;
  thought?: boolean;
  thoughtSignature?: string | undefined;
  inlineData?: { mimeType: string; data: string };
  functionCall?: { id?: string | undefined; name?: string; args?: unknown };
  functionResponse?: { id?: string | undefined; name: string; response: object };
}

export interface Answer {
  candidates?: { content?: { parts?: Part[] }; finishReason?: string }[];
  promptFeedback?: { blockReason?: string };
  usageMetadata?: {
    promptTokenCount?: number;
    cachedContentTokenCount?: number;
    candidatesTokenCount?: number;
    thoughtsTokenCount?: number;
  };
  error?: GoogleError;
}

/** A wrong key comes as a 400, which only its reason tells from a wrong request. */
function kindOf({ status, details = [] }: GoogleError): ModelFailure["kind"] | undefined {
  const reason = details.find((detail) => detail.reason)?.reason ?? "";
  if (reason.startsWith("API_KEY_")) return "auth";
  return reason === "BILLING_DISABLED" || status === "FAILED_PRECONDITION" ? "billing" : undefined;
}

export function failureOf(error: GoogleError, headers?: Headers): ModelFailure {
  const failure = classifyFailure({ status: error.code, message: error.message ?? "", kind: kindOf(error), headers });
  const seconds = Number.parseFloat(error.details?.find((detail) => detail.retryDelay)?.retryDelay ?? "");
  return seconds >= 0 ? { ...failure, retryAfterMs: seconds * 1000 } : failure;
}

export function callGoogle(endpoint: Endpoint, path: string, signal: AbortSignal, json?: object): Promise<Response> {
  const base = endpoint.baseUrl.replace(/\/+$/, "");
  const url = `${base}${/\/v\d\w*$/.test(base) ? "" : "/v1beta"}/${path}`;
  const headers = { ...(endpoint.apiKey && { "x-goog-api-key": endpoint.apiKey }), ...endpoint.headers };
  return callService(url, { headers, json, signal }, ({ status, headers, body, text }: ErrorResponse<Answer>) =>
    failureOf({ message: text, ...body?.error, code: status }, headers),
  );
}

export const nameOf = (model: string): string => `models/${encodeURIComponent(model.replace(/^models\//, ""))}`;
