import { onEnd } from "./lifetime.ts";

/** A channel's code in this process, with the test in the place of the core. `start` begins another life of the account. */
export function bareChannel(channel, { settings, secrets = {}, store = async (_message) => {} }) {
  const [received, states] = [[], []];
  let saved = null;
  function start() {
    const stop = new AbortController();
    onEnd(() => stop.abort());
    const connection = channel({
      ...{ id: "default", signal: stop.signal, settings, secrets, saved, commands: [] },
      async save(value) {
        saved = value;
      },
      receive: (message) => store(message).then(() => void received.push(message)),
      report: async (state) => void states.push(state),
    });
    const act = (name, action) => connection[name]({ key: crypto.randomUUID(), isPlain: true, ...action }, stop.signal);
    return {
      connection,
      act,
      stop: () => stop.abort(),
      listen: () => connection.listen().catch((error) => error.message),
    };
  }
  return { start, received, states, texts: () => received.map(({ text }) => text) };
}
