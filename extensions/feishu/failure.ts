// What Feishu's errors mean, and how to mend them.
import { ServiceRefusal } from "claw/sdk";

export interface Answer {
  code?: number;
  msg?: string;
}

export const STALE_TOKEN = [99991661, 99991663, 99991665];
export const LACKS_SCOPE = 99991672;
/** The message that a reply names was recalled, is hidden from the bot, or is about to vanish. */
export const CANNOT_REPLY = [230011, 230019, 230050, 230110, 230111, 231003];
/** A card leaves streaming mode by itself after ten minutes. */
export const STREAM_CLOSED = [200850, 300309];

const RATE_LIMITED = [99991400, 230020, 11232, 11233];
const BAD_CARD = [230025, 230099, 200220, 200860];
/** Among them a card's `sequence` that is behind, which the clock mends. */
const PASSING = [1, 230049, 200810, 300120, 300317, 1000040343, ...STALE_TOKEN];
const CREDENTIALS = "Check appId, appSecret and domain (feishu or lark), and run `claw channels add feishu`";
const SET_UP: Record<number, string> = {
  514: CREDENTIALS,
  10003: CREDENTIALS,
  10014: CREDENTIALS,
  10015: CREDENTIALS,
  230006: "Add the Bot capability to the app, and publish a version",
  99991401: "Add the gateway's address to the app's IP allowlist",
  99991403: "The tenant has used up this month's API calls",
  99991662: "Enable the app in the admin console",
  1000040350: "The app has 50 connections. Stop the other programs that use it",
};
const REMEDIES: Record<number, string> = {
  230002: "Add the bot to that group",
  230013: "Add that person to the app's availability, and publish a version",
  [LACKS_SCOPE]: "Add that scope under Permissions & Scopes, and publish a version",
};

export const hasCode = (error: unknown, ...codes: number[]): boolean =>
  error instanceof ServiceRefusal && codes.includes(Number(error.reason));

/** Nearly every refusal comes with a 400, whatever it means. */
function meaningOf(code: number | undefined, status: number): number {
  if (status === 429 || RATE_LIMITED.includes(code ?? 0)) return 429;
  if (code === undefined || status >= 500 || PASSING.includes(code)) return 503;
  return code in SET_UP ? 401 : 400;
}

export function refusalOf({ code, msg = "" }: Answer, { status, headers }: Response): ServiceRefusal {
  const meaning = meaningOf(code, status);
  const remedy = code && (SET_UP[code] ?? REMEDIES[code]);
  const said = code ? `${code}: ${msg.slice(0, 500).replace(/\.$/, "")}` : `HTTP ${status}`;
  return new ServiceRefusal(meaning, `Feishu answered ${said}${remedy ? `. ${remedy}` : ""}`, {
    reason: String(code),
    kind: BAD_CARD.includes(code ?? 0) ? "markup" : undefined,
    // A chat's own limit, of five a second, comes with no header.
    retryAfterMs: meaning === 429 ? (Number(headers.get("x-ogw-ratelimit-reset")) || 1) * 1000 : undefined,
  });
}
