import { randomUUID } from "node:crypto";
import type { Client } from "./client.ts";

/** No session grows longer, so that every product is sent the same histories: 0 to 9 earlier turns, equally often. */
export const TURNS_IN_SESSION = 10;

/** The stand-in answers this with one call of `exec`, and then with its result. */
export const RUN_A_COMMAND = "run a command";

export const answerAfter = (earlier: number) => `This is answer ${earlier + 1} from the stand-in.`;

/** Says "hi" in a new session, again after each answer, and gives the milliseconds that each turn took. */
export async function converse(client: Client, turns = TURNS_IN_SESSION) {
  const sessionKey = `agent:main:bench-${randomUUID()}`;
  const times: number[] = [];
  for (let turn = 0; turn < turns; turn++) {
    const sentAt = performance.now();
    const { result } = await client.request("agent", { message: "hi", sessionKey, idempotencyKey: randomUUID() });
    times.push(performance.now() - sentAt);
    const text = result?.payloads?.map((payload) => payload.text).join("");
    if (text !== answerAfter(turn)) throw new Error(`Turn ${turn + 1} was answered with ${JSON.stringify(text)}`);
  }
  return times;
}

/** So many turns, one at a time. */
export async function converseInSeries(client: Client, turns: number) {
  const times: number[] = [];
  while (times.length < turns) times.push(...(await converse(client)));
  return times;
}

export const SESSIONS_AT_ONCE = 20;

/** New sessions side by side, each to its end. */
export async function converseAtOnce(client: Client) {
  return (await Promise.all(Array.from({ length: SESSIONS_AT_ONCE }, () => converse(client)))).flat();
}
