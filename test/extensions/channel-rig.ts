// A channel's code in this process, with the test in the place of the core.
import { expect } from "vitest";
import { onEnd } from "../support/lifetime.ts";

/** `defaults` are the `settings` and `secrets` that lead to `service`. */
export function channelRig(channel, service, defaults) {
  onEnd(() => service.close());
  let keys = 0;
  const rig = {
    service,
    received: [],
    states: [],
    saved: null,
    /** Runs before each message is kept, and may throw. */
    onReceive: (_message) => {},
    texts: () => rig.received.map(({ text }) => text),
    hears: (...texts) => expect.poll(rig.texts).toEqual(texts),

    /** One life of the account, which starts from what the last one saved. */
    open(settings = {}, secrets = defaults.secrets) {
      const ending = new AbortController();
      const { signal } = ending;
      onEnd(() => ending.abort());
      const connection = channel({
        ...{
          id: "default",
          signal,
          secrets,
          settings: { ...defaults.settings, ...settings },
          saved: structuredClone(rig.saved),
        },
        async receive(message) {
          signal.throwIfAborted();
          rig.onReceive(message);
          rig.received.push(message);
        },
        report: async (state) => void rig.states.push(state),
        async save(value) {
          signal.throwIfAborted();
          rig.saved = JSON.parse(JSON.stringify(value));
        },
      });
      const act = (action, fields) => connection[action]({ key: `key${++keys}`, isPlain: true, ...fields }, signal);
      const bytesOf = async (attachment) =>
        Buffer.from(await (await connection.download(attachment, signal)).arrayBuffer());
      return { ...connection, act, bytesOf, stop: () => ending.abort() };
    },

    /** Resolves once it has reported. `ended` gives the error that ended it. */
    async listen(settings = {}, secrets = undefined) {
      const [connection, reports] = [rig.open(settings, secrets), rig.states.length];
      const ended = connection.listen().catch((error) => error.message);
      await expect.poll(() => rig.states.length).toBeGreaterThan(reports);
      return { ...connection, ended };
    },
  };
  return rig;
}

export const failure = (kind, words = "", more = {}) => ({
  failure: expect.objectContaining({ kind, message: expect.stringContaining(words), ...more }),
});
