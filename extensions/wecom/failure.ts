// What WeCom's errors mean, and how to mend them.
import { ServiceRefusal } from "claw/sdk";

export interface Answer {
  errcode?: number;
  errmsg?: string;
}

export const STALE_TOKEN = [40014, 42001];

const RATE_LIMITED = [45009, 45033, 846607];
/** The system is busy, or the bot's connection is not the subscribed one. */
const PASSING = [-1, 6000, 846609, ...STALE_TOKEN];
const AGAIN = "and run `claw channels add wecom-app`";
const SET_UP: Record<number, string> = {
  40001: `Check corpSecret, ${AGAIN}`,
  40091: `Check corpSecret, ${AGAIN}`,
  40013: `Check corpId, ${AGAIN}`,
  40056: `Check agentId, ${AGAIN}`,
  301002: `Check that agentId and corpSecret are one app's, ${AGAIN}`,
  60020: "Add the gateway's address to the app's trusted IPs",
};

const NOTES: Record<number, string> = { 846607: "It says that too of a chat that has never written to the bot" };

/** The status that HTTP has for it. */
function meaningOf(code: number): number {
  if (RATE_LIMITED.includes(code)) return 429;
  if (code in SET_UP) return 401;
  return PASSING.includes(code) ? 503 : 400;
}

/** A `remedy` says that whatever the code, the set-up is at fault, unless the fault may pass. */
export function refusalOf({ errcode: code = -1, errmsg = "" }: Answer, remedy?: string): ServiceRefusal {
  const status = remedy && meaningOf(code) === 400 ? 401 : meaningOf(code);
  const note = status === 401 ? (remedy ?? SET_UP[code]) : NOTES[code];
  const mend = note ? `. ${note}` : "";
  return new ServiceRefusal(status, `WeCom answered ${code}: ${errmsg.slice(0, 400)}${mend}`, { reason: String(code) });
}

/** What a file is uploaded as. A voice note would have to be AMR, so audio goes as a file. */
export function mediaTypeOf(mimeType: string, { length }: Uint8Array): "image" | "file" {
  if (length <= 5) throw new ServiceRefusal(400, "WeCom takes no file of five bytes or fewer");
  return /^image\/(jpeg|png)$/.test(mimeType) && length <= 10 * 2 ** 20 ? "image" : "file";
}
