import { expect, vi } from "vitest";
import { onEnd } from "./lifetime.ts";

/** A channel's code in this process, with the test in the place of the core. `store` stands for the commit. */
export async function openChannel(channel, service, { settings = {}, store = async (_) => {}, ...account }) {
  const stop = new AbortController();
  onEnd(() => {
    stop.abort();
    return service.close();
  });
  const [received, states] = [[], []];
  const connection = channel({
    ...account,
    signal: stop.signal,
    settings: { ...service.config, ...settings },
    receive: (message) => store(message).then(() => void received.push(message)),
    report: async (state) => void states.push(state),
  });
  const ended = connection.listen().catch((error) => error.message);
  await expect.poll(() => states).not.toEqual([]);
  let keys = 0;
  const act = (action, fields) => connection[action]({ key: `key${keys++}`, isPlain: false, ...fields }, stop.signal);
  /** Gives what the channel made of the message. */
  async function hear(message) {
    const before = received.length;
    await service.say(message);
    await expect.poll(() => received.length).toBeGreaterThan(before);
    return received.at(-1);
  }
  const download = async (attachment) => (await connection.download(attachment, stop.signal)).text();
  return { service, connection, received, states, ended, stop, act, hear, download };
}

/** Moves `Date` on until the test ends. Timers keep their pace. */
export function skipTime(ms) {
  const now = Date.now() + ms;
  vi.useFakeTimers({ toFake: ["Date"], now, shouldAdvanceTime: true });
  onEnd(() => vi.useRealTimers());
}

export const fileWith = (name, text, mimeType = "text/plain") => ({ name, mimeType, bytes: Buffer.from(text) });
