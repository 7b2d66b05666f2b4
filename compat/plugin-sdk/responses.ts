// Reading a service's answer, and telling what its failure means.
import type { Foreign } from "../host.ts";
import type { Fields } from "./host.ts";
import { collectErrorGraphCandidates, parseStrictNonNegativeInteger } from "./values.ts";

const MAX_TEXT_BYTES = 16 * 1024 * 1024;
const MAX_COMPLAINT_BYTES = 2000;
const PASSING = /^(ECONN(RESET|REFUSED|ABORTED)|ETIMEDOUT|EPIPE|EAI_AGAIN|ENOTFOUND|E(NET|HOST)UNREACH|UND_ERR_\w+)$/;

/** Stops reading at the limit. */
export async function readResponseText(
  response: Response,
  { maxBytes = MAX_TEXT_BYTES } = {},
): Promise<{ text: string; truncated: boolean; bytesRead: number }> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of response.body ?? []) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > maxBytes) break;
  }
  const kept = Buffer.concat(chunks, Math.min(size, maxBytes));
  return { text: kept.toString(), truncated: size > maxBytes, bytesRead: kept.length };
}

export async function readProviderTextResponse(response: Response, label: string, limits?: Fields): Promise<string> {
  const { text, truncated, bytesRead } = await readResponseText(response, limits);
  if (truncated) throw new Error(`${label} answered with more than ${bytesRead} bytes`);
  return text;
}

export async function readProviderJsonResponse(response: Response, label: string, limits?: Fields): Promise<unknown> {
  const text = await readProviderTextResponse(response, label, limits);
  try {
    return JSON.parse(text.replace(/^\ufeff/, ""));
  } catch (cause) {
    throw new Error(`${label} did not answer with JSON`, { cause });
  }
}

export async function createProviderHttpError(response: Response, label: string): Promise<Error> {
  const { status, statusText } = response;
  const { text } = await readResponseText(response, { maxBytes: MAX_COMPLAINT_BYTES });
  return Object.assign(new Error(`${label} answered ${status}: ${text || statusText}`), { status, statusCode: status });
}

export async function assertOkOrThrowProviderError(response: Response, label: string): Promise<void> {
  if (!response.ok) throw await createProviderHttpError(response, label);
}

export function parseRetryAfterHeaderSeconds(value?: string | null, now = Date.now()): number | undefined {
  const date = /GMT\s*$/.test(value ?? "") ? Date.parse(value ?? "") : Number.NaN;
  return Number.isNaN(date) ? parseStrictNonNegativeInteger(value) : Math.max((date - now) / 1000, 0);
}

export function parseMediaContentLength(value: string | null): number | null {
  const length = value === null ? null : parseStrictNonNegativeInteger(value);
  if (length === undefined) throw new Error(`${JSON.stringify(value)} is no Content-Length`);
  return length;
}

export function isTransientNetworkError(error: unknown): boolean {
  const all = collectErrorGraphCandidates(error, ({ cause, errors }) => [cause, errors].flat());
  return all.some((each: Foreign) => PASSING.test(each.code) || each.name === "TimeoutError");
}
