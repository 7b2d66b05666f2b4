// Takes a job's result, or word of its failure, to where its owner wants it.
import { type Claw, ClawError, chatChoiceOf, passOn, withoutAck } from "claw/sdk";
import type { CronSettings, DeliveryStatus, Job, RunEntry } from "./job.ts";
import type { Outcome } from "./outcome.ts";

const WEBHOOK_TIMEOUT_MS = 10_000;

const senderOf = ({ name }: Job): string => `The job ${JSON.stringify(name)}`;

/** Doing it twice with one key sends once. */
export async function announce(
  claw: Claw,
  job: Job,
  { status, text: reply, run, labels }: Outcome,
  key: string,
): Promise<DeliveryStatus> {
  const { delivery = { mode: "announce" }, agentId } = job;
  if (delivery.mode !== "announce") return "not-requested";
  const text = status === "ok" && reply.trim() !== "NO_REPLY" && withoutAck(reply);
  if (!text) return "not-delivered";
  await passOn(claw, {
    text,
    to: chatChoiceOf(delivery),
    key,
    run,
    labels,
    agentId,
    from: senderOf(job),
    awaitsReceipt: true,
  });
  return "delivered";
}

export async function postToWebhook(claw: Claw, url: string, entry: RunEntry): Promise<void> {
  const hasToken = await claw.hasSecret("CRON_WEBHOOK_TOKEN");
  const response = await fetch(url, {
    method: "POST",
    headers: {
      "content-type": "application/json",
      ...(hasToken && { authorization: `Bearer ${claw.secrets.CRON_WEBHOOK_TOKEN}` }),
    },
    body: JSON.stringify(entry),
    // The token is for the address that the owner named.
    redirect: "error",
    signal: AbortSignal.timeout(WEBHOOK_TIMEOUT_MS),
  });
  await response.body?.cancel();
  if (!response.ok) throw new ClawError("DELIVERY_FAILED", `The webhook answered ${response.status}`);
}

export async function alert(
  claw: Claw,
  job: Job,
  { labels }: Outcome,
  key: string,
  { cron }: CronSettings,
): Promise<void> {
  const { id, agentId, failureAlert, state, payload } = job;
  const times = (state.consecutiveErrors ?? 0) > 1 ? ` ${state.consecutiveErrors} times in a row` : "";
  const sequel =
    state.nextRunAtMs === undefined
      ? "It will not run again"
      : "It goes on trying, and you will not be told of each try";
  const isLostReminder = payload.kind === "systemEvent" && state.nextRunAtMs === undefined;
  const text = [
    ...(isLostReminder ? [`Reminder: ${payload.text}`] : []),
    `${senderOf(job)} failed${times}: ${state.lastError}`,
    `${sequel}. See \`claw cron runs ${id}\`.`,
  ].join("\n\n");
  const own = failureAlert && (failureAlert.channel || failureAlert.to) ? failureAlert : undefined;
  const words = { text, key: `${key}:alert`, labels, agentId, from: "The scheduler" };
  // A reminder is private. And the chosen chat may be the very thing that is wrong.
  const to = isLostReminder ? "owner" : chatChoiceOf(own ?? cron.failureAlert ?? {});
  await passOn(claw, { ...words, to, awaitsReceipt: to !== "owner" }).catch(() =>
    passOn(claw, { ...words, key: `${key}:alert-again`, to: "owner" }),
  );
}
