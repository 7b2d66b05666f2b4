// One GET, within limits on time, size and redirects. The egress gate judges each address on the way.
import { ClawError } from "claw/sdk";
import { MIMEType } from "whatwg-mimetype";

export interface FetchSettings {
  enabled?: boolean;
  maxChars?: number;
  maxCharsCap?: number;
  maxResponseBytes?: number;
  timeoutSeconds?: number;
  cacheTtlMinutes?: number;
  maxRedirects?: number;
  userAgent?: string;
  readability?: boolean;
}

export interface Download {
  url: string;
  status: number;
  /** Without parameters. Empty if the server named none. */
  type: string;
  charset: string | undefined;
  bytes: Uint8Array;
  isCut: boolean;
}

const MAX_BYTES = 2_000_000;
/** Unlike a page, half a PDF or picture is of no use. */
const WHOLE_FILE_FACTOR = 10;
const WHOLE_FILES = /^(application\/(pdf|octet-stream)|image\/)/;
const REDIRECTS = [301, 302, 303, 307, 308];
const USER_AGENT = "Mozilla/5.0 (compatible; claw)";

export function checkedUrl(written: string, base?: string): URL {
  const url = URL.parse(written.trim(), base);
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw new ClawError(
      "INVALID_URL",
      `"${written.slice(0, 200)}" is not a web address`,
      "Begin it with https:// or http://",
    );
  }
  url.hash = "";
  return url;
}

async function readBody({ body }: Response, limit: number): Promise<Pick<Download, "bytes" | "isCut">> {
  const chunks: Uint8Array<ArrayBuffer>[] = [];
  let size = 0;
  for await (const chunk of body ?? []) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > limit) break;
  }
  return { bytes: new Uint8Array(await new Blob(chunks).arrayBuffer()).subarray(0, limit), isCut: size > limit };
}

async function follow(start: URL, settings: FetchSettings, signal: AbortSignal): Promise<Download> {
  const { maxRedirects = 3, maxResponseBytes = MAX_BYTES, userAgent = USER_AGENT } = settings;
  const headers = { "user-agent": userAgent, accept: "text/markdown, text/html;q=0.9, */*;q=0.5" };
  for (let url = start, redirects = 0; ; redirects++) {
    const response = await fetch(url, { headers, signal, redirect: "manual" });
    const location = REDIRECTS.includes(response.status) && response.headers.get("location");
    if (!location) {
      const mime = MIMEType.parse(response.headers.get("content-type") ?? "");
      const type = mime?.essence ?? "";
      const body = await readBody(response, maxResponseBytes * (WHOLE_FILES.test(type) ? WHOLE_FILE_FACTOR : 1));
      return { url: url.href, status: response.status, type, charset: mime?.parameters.get("charset"), ...body };
    }
    await response.body?.cancel();
    url = checkedUrl(location, url.href);
    if (redirects >= maxRedirects)
      throw new ClawError(
        "TOO_MANY_REDIRECTS",
        `${start.href} redirects more than ${maxRedirects} times`,
        "See tools.web.fetch.maxRedirects",
      );
  }
}

export async function download(url: URL, settings: FetchSettings, stopped: AbortSignal): Promise<Download> {
  const { timeoutSeconds = 30 } = settings;
  const deadline = AbortSignal.timeout(timeoutSeconds * 1000);
  try {
    return await follow(url, settings, AbortSignal.any([stopped, deadline]));
  } catch (error) {
    if (deadline.aborted)
      throw new ClawError("TIMEOUT", `${url.href} did not finish within ${timeoutSeconds} s`, "Try again later");
    throw error;
  }
}
