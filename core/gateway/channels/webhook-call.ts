// Some services never try again after a refusal. So a request waits for an account that is starting, or starting anew.
import { once } from "node:events";
import type { WebhookRequest, WebhookResponse } from "../../../sdk/protocol/channel.ts";
import type { Account } from "../../host/catalogue/channel-accounts.ts";
import { type Link, type Links, linkKey } from "./links.ts";

const START_MS = 10_000;
const TIMEOUT_MS = 30_000;

/** Of one account, until it has answered. Anybody may send one, and each holds its body meanwhile. */
const MAX_WAITING = 200;

const waiting = new Map<string, number>();

async function started(links: Links, { channel, id }: Account, signal: AbortSignal): Promise<Link | undefined> {
  for (;;) {
    const link = links.find(channel, id);
    if (link?.handle || link?.state === "error" || signal.aborted) return link;
    await once(links, "change", { signal }).catch(() => {});
  }
}

async function answerOf(links: Links, account: Account, request: WebhookRequest): Promise<WebhookResponse> {
  const patience = AbortSignal.timeout(START_MS);
  for (;;) {
    const link = await started(links, account, patience);
    const options = { signal: AbortSignal.timeout(TIMEOUT_MS) };
    const answer = await (link && links.call(link, "channel.webhook", request, options).catch(() => undefined));
    if (answer && answer.status < 500) return answer;
    const wasReplaced = link !== links.find(account.channel, account.id);
    if (!wasReplaced || patience.aborted) return answer ?? { status: 503 };
  }
}

export async function callWebhook(links: Links, account: Account, request: WebhookRequest): Promise<WebhookResponse> {
  const key = linkKey(account.channel, account.id);
  const ahead = waiting.get(key) ?? 0;
  if (ahead >= MAX_WAITING) return { status: 503 };
  waiting.set(key, ahead + 1);
  return answerOf(links, account, request).finally(() => waiting.set(key, (waiting.get(key) ?? 1) - 1));
}
