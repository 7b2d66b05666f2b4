import type { OutsideSessions } from "../protocol/outside-agents.ts";
import { broker } from "./connection.ts";

export function createOutsideSessions(handle: string, signal: AbortSignal): OutsideSessions {
  const stop = async (key: string, closes: boolean): Promise<number> =>
    (await broker.call("outside.stop", { handle, key, closes }, { signal })).stopped;
  return {
    open: (request) => broker.call("outside.open", { handle, request }, { signal }),
    list: () => broker.call("outside.list", { handle }, { signal }),
    change: (key, choices) => broker.call("outside.change", { handle, key, choices }, { signal }),
    stop: (key) => stop(key, false),
    close: async (key) => void (await stop(key, true)),
  };
}
