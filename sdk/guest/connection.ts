import { checkJsonBounds } from "../protocol/json-bounds.ts";
import { MAX_OPEN_CALL_BYTES, MAX_OPEN_CALLS } from "../protocol/limits.ts";
import type { BrokerMethods, GuestMethods } from "../protocol/methods.ts";
import type { Packet } from "../protocol/packet.ts";
import { type Handlers, Peer } from "../protocol/peer.ts";

/** The core, as the rest of the guest runtime calls it. */
export let broker: Peer<BrokerMethods, GuestMethods>;

let lastSocket = 0;
export const nextSocketId = (): number => ++lastSocket;

export function openConnection(handlers: Handlers<GuestMethods>, send: (packet: Packet) => void): typeof broker {
  broker = new Peer({
    send,
    handlers,
    checkSent: checkJsonBounds,
    maxOutgoing: MAX_OPEN_CALLS,
    maxOutgoingBytes: MAX_OPEN_CALL_BYTES,
  });
  return broker;
}

/** For a call whose answer says nothing. */
export async function tell<Method extends keyof BrokerMethods>(
  method: Method,
  params: BrokerMethods[Method]["params"],
  signal?: AbortSignal,
): Promise<void> {
  await broker.call(method, params, { signal });
}
