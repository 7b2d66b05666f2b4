import type { SessionReader } from "../protocol/sessions.ts";
import { broker } from "./connection.ts";

export function createSessionReader(handle: string, signal: AbortSignal): SessionReader {
  return {
    list: (query) => broker.call("sessions.list", { ...query, handle }, { signal }),
    read: (session, query) => broker.call("sessions.read", { ...query, handle, session }, { signal }),
    status: (session) => broker.call("sessions.status", { handle, session }, { signal }),
    async chooseModel(session, model) {
      await broker.call("sessions.chooseModel", { handle, session, model }, { signal });
    },
  };
}
