// Tells a channel when claw has no more to say in a chat, for services whose reply is a stream that must be closed.
import { setTimeout as sleep } from "node:timers/promises";
import type { Address } from "../../lanes/outbox.ts";
import type { Services } from "../services.ts";
import type { Courier } from "./courier.ts";

/** A run that parks makes no event. */
const LOOK_AGAIN_MS = 1000;

/** A run that waits for the owner does not count, since the answer may have to come through this very chat. */
function isIdle({ channel, account, chat }: Address, { runs, outbox }: Services): boolean {
  const isWorking = runs.unfinished().some(({ status, options: { origin } }) => {
    return status !== "parked" && origin?.channel === channel && origin.account === account && origin.chat === chat;
  });
  return !isWorking && !outbox.heads(channel, account).some((posted) => posted.chat === chat);
}

export async function untilIdle(to: Address, courier: Courier, services: Services, signal: AbortSignal): Promise<void> {
  while (!isIdle(to, services)) {
    const { promise, resolve: wake } = Promise.withResolvers<unknown>();
    courier.on("settled", wake);
    services.runner.on("delivery", wake);
    await Promise.race([promise, sleep(LOOK_AGAIN_MS, undefined, { ref: false })]);
    courier.off("settled", wake);
    services.runner.off("delivery", wake);
    signal.throwIfAborted();
  }
}
