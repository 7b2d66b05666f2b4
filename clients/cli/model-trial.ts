// Real calls to a provider, from a command and with no gateway.
import { textBlock } from "../../core/context/content.ts";
import type { Request } from "../../core/gateway/method.ts";
import { defaultModel } from "../../core/gateway/methods/default-model.ts";
import { setupMethods } from "../../core/gateway/methods/setup.ts";
import { withoutGateway } from "../../core/gateway/without-gateway.ts";
import { ClawError, describeError } from "../../sdk/protocol/error.ts";

const TIMEOUT_MS = 60_000;

/** Calls what the web's set-up page does. */
export function callSetup<T>(name: "setup.check" | "setup.save", params: object): Promise<T> {
  return withoutGateway(process.env, async (services) => {
    const request = { services, signal: new AbortController().signal } as Request;
    return (await setupMethods[name].handle(name, params, request)) as T;
  });
}

/** Asks the model in use for one word, and throws if it does not answer. */
export function askModel(): Promise<void> {
  return withoutGateway(process.env, async (services) => {
    const { choice, problem = "" } = defaultModel(services);
    if (!choice) throw new ClawError("NO_MODEL", problem);
    const { endpoint, extension } = choice.route;
    const request = {
      ...{ endpoint, model: { ...choice.model, maxTokens: 16 }, system: "Be brief.", tools: [], cacheKey: "setup" },
      messages: [{ role: "user" as const, content: [textBlock("Say OK.")] }],
      thinking: "off" as const,
    };
    const reply = await services.host
      .call(extension.id, "chat", request, { signal: AbortSignal.timeout(TIMEOUT_MS) })
      .catch((error) => ({ failure: { message: describeError(error) } }));
    if ("failure" in reply)
      throw new ClawError("NO_MODEL", `${choice.ref} did not answer: ${services.scrubber.text(reply.failure.message)}`);
  });
}
