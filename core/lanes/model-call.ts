import { setTimeout as sleep } from "node:timers/promises";
import type { ChatDelta, ChatReply, ChatRequest, ModelFailure } from "../../sdk/protocol/conversation.ts";
import { ClawError, errorCode } from "../../sdk/protocol/error.ts";
import type { ExtensionHost } from "../host/extension-host.ts";
import { keyNameOf } from "../host/provider-routes.ts";
import type { ModelChoice } from "./model-choice.ts";

const RETRY_DELAYS_MS = [500, 2000];
const MAX_RETRY_AFTER_MS = 30_000;
const PASSING: ModelFailure["kind"][] = ["rateLimit", "unavailable", "network"];
/** Far above any model's output limit: only a broken or hostile provider gets here. */
const MAX_STREAMED_CHARS = 4_000_000;

/** With `isStall`, the model went silent and claw gave up on it. */
export type Failure = ModelFailure & { isStall?: boolean };

function remedyFor({ kind, isStall }: Failure, { route }: ModelChoice): string | undefined {
  const { provider, baseUrl, apiKey } = route.endpoint;
  if (isStall) return `Try again. If it is only slow, raise models.providers.${provider}.timeoutSeconds`;
  const key = route.keys.find(({ placeholder }) => placeholder === apiKey);
  const name = key && !key.id.includes(":list-") ? key.name : keyNameOf(provider, route.contribution);
  const setKey = `claw secrets set ${name} --for ${route.extension.principal}`;
  const remedies: Record<ModelFailure["kind"], string | undefined> = {
    auth: `Give a working key in the web chat, or with \`${setKey}\``,
    billing: "Check the account's credit with the provider",
    rateLimit: "Try again in a while",
    unavailable: "Try again in a while",
    overflow: `Send less, or set this model's contextWindow in models.providers.${provider}.models`,
    notFound: "Choose another with `claw config set agents.defaults.model <provider>/<model>`",
    network: `Check that ${URL.parse(baseUrl)?.host} is up and can be reached`,
    invalid: undefined,
  };
  return remedies[kind];
}

export class ModelCallError extends ClawError {
  readonly kind: ModelFailure["kind"];
  /** The content was at fault, so sending it again would fail again. */
  readonly isAboutContent: boolean;
  readonly failure: Failure;
  /** The model that failed, which may be a fallback. */
  readonly choice: ModelChoice;

  constructor(failure: Failure, choice: ModelChoice) {
    const { kind, status, message } = failure;
    const text = `The model ${choice.ref} failed${status ? ` (${status})` : ""}: ${message.slice(0, 1000)}`;
    super("MODEL_FAILED", text, remedyFor(failure, choice));
    this.failure = failure;
    this.choice = choice;
    this.kind = kind;
    this.isAboutContent = kind === "overflow" || (kind === "invalid" && status !== undefined);
  }
}

export interface ModelListener {
  signal: AbortSignal;
  /** Before each try: what was streamed until now no longer counts. */
  onAttempt(): void;
  onDelta(delta: ChatDelta): void;
}

/** Calls a model, and again after a failure that may pass. Throws `ModelCallError` when the provider refuses. */
export async function callModel(
  host: ExtensionHost,
  choice: ModelChoice,
  request: ChatRequest,
  { signal, onAttempt, onDelta }: ModelListener,
): Promise<ChatReply> {
  for (let attempt = 0; ; attempt++) {
    let streamed = 0;
    const onItem = (delta: ChatDelta): void => {
      streamed += delta.text.length;
      if (streamed > MAX_STREAMED_CHARS)
        throw new ClawError("MODEL_FAILED", `The model ${choice.ref} did not stop writing`);
      if (delta.text) onDelta(delta);
    };
    let delay = RETRY_DELAYS_MS[attempt];
    onAttempt();
    try {
      const answer = await host.call(choice.route.extension.id, "chat", request, { signal, onItem });
      if (!("failure" in answer)) return answer;
      const { kind, retryAfterMs = 0 } = answer.failure;
      if (delay === undefined || !PASSING.includes(kind) || retryAfterMs > MAX_RETRY_AFTER_MS) {
        throw new ModelCallError(answer.failure, choice);
      }
      delay = Math.max(delay, retryAfterMs);
    } catch (error) {
      if (delay === undefined || errorCode(error) !== "EXTENSION_INTERRUPTED") throw error;
    }
    await sleep(delay, undefined, { signal });
  }
}
