// Calls the extensions that listen for an event. An observer's failure is only logged; a guard's failure blocks.

import { ClawError, describeError } from "../../../sdk/protocol/error.ts";
import { HOOK_EVENTS, type HookEvent } from "../../../sdk/protocol/hook-events.ts";
import type { HookContribution, HookResult } from "../../../sdk/protocol/hooks.ts";
import { agentIdOf } from "../../context/sessions/key.ts";
import type { Catalogue, Listing } from "../../host/catalogue/catalogue.ts";
import type { Extension } from "../../host/catalogue/extension.ts";
import type { ExtensionHost } from "../../host/extension-host.ts";
import type { Ability } from "../../policy/grant.ts";
import { ofKind, type Permission } from "../../policy/permission.ts";
import type { Scrubber } from "../../policy/scrub.ts";
import { ALLOW, type Audit, deny } from "../../policy/verdict.ts";
import { defaultAgentId, resolveAgent } from "../../state/agents.ts";
import type { Logger } from "../../state/log.ts";
import type { HomePaths } from "../../state/paths.ts";
import { callContextFor, isPrivateRun, type Occasion } from "../call-context.ts";
import { CLIENTS_CHANNEL } from "../run.ts";

export interface HookServices {
  host: ExtensionHost;
  paths: HomePaths;
  scrubber: Scrubber;
  audit: Audit;
  log: Logger;
  /** Sends a hook's words to the chat that a run answers. */
  say(run: Occasion, principal: string, text: string): void;
}

export interface Listener extends HookContribution {
  extension: Extension;
}

/** Made only if somebody listens, and for each listener, since not all may see the same. */
type Payload = (listener: Listener) => object;

const DEFAULT_TIMEOUT_MS = 15_000;

const isAccepted = (held: Permission[], event: string): boolean =>
  ofKind(held, "hook").some(({ name }) => name === event);

export const holds = ({ extension }: Listener, ability: Ability): boolean =>
  extension.grant.abilities.includes(ability);

function listenersIn({ enabled }: Catalogue): Map<string, Listener[]> {
  const all = [...enabled.values()].flatMap((extension) =>
    (extension.manifest.contributes?.hooks ?? []).map((hook) => ({ ...hook, extension })),
  );
  const allowed = all.filter((listener) => {
    const ability = HOOK_EVENTS[listener.event];
    return isAccepted(listener.extension.held, listener.event) && (!ability || holds(listener, ability));
  });
  return Map.groupBy(allowed, ({ event }) => event);
}

export class Hooks {
  readonly #services: HookServices;
  #latest: { catalogue: Catalogue; byEvent: Map<string, Listener[]> } | undefined;

  constructor(services: HookServices) {
    this.#services = services;
  }

  /** Looks for changes on disk. A hook that is new hears from the next of these: a message, a run's start or a guard. */
  refresh(): Catalogue {
    const catalogue = this.#services.host.catalogue();
    if (catalogue !== this.#latest?.catalogue) this.#latest = { catalogue, byEvent: listenersIn(catalogue) };
    return catalogue;
  }

  /** Those of the event and of its family, by priority. With `tool`, only those that want its calls. */
  listenersOf(event: HookEvent, tool?: string): Listener[] {
    const names = event.includes(":") ? [event.slice(0, event.indexOf(":")), event] : [event];
    // Most events have no listener, and cost nothing. One that has is checked, as it may have lost its grant.
    if (this.#latest && !names.some((name) => this.#latest?.byEvent.has(name))) return [];
    this.refresh();
    return names
      .flatMap((name) => this.#latest?.byEvent.get(name) ?? [])
      .filter(({ tools }) => !tool || !tools || tools.some((name) => name.toLowerCase() === tool.toLowerCase()))
      .sort((a, b) => (b.priority ?? 0) - (a.priority ?? 0));
  }

  hears(...events: HookEvent[]): boolean {
    return events.some((event) => this.listenersOf(event).length > 0);
  }

  /** Like `listenersOf`, but throws while a guard that the owner accepted is on and cannot be loaded. */
  guardsOf(event: HookEvent, tool?: string): Listener[] {
    this.refresh();
    const broken = this.#brokenGuardOf(event);
    if (!broken) return this.listenersOf(event, tool);
    throw new ClawError(
      "HOOK_FAILED",
      `The guard "${broken.id}" cannot be loaded: ${broken.reason}`,
      "Mend or disable it",
    );
  }

  isGuarded(event: HookEvent): boolean {
    return this.hears(event) || this.#brokenGuardOf(event) !== undefined;
  }

  #brokenGuardOf(event: HookEvent): Listing | undefined {
    return this.#latest?.catalogue.listings.find(({ status, held }) => status === "error" && isAccepted(held, event));
  }

  /**
   * What a hook recalls may come from any conversation, so it is not for a run whose starter may not see those. What the
   * memory recalls is private memory.
   */
  promptersOf(run: Occasion): Listener[] {
    const { grantOf } = this.#services.host;
    const mayRecall = (): boolean => run.authority.every((cap) => grantOf(cap).abilities.includes("conversation"));
    return this.listenersOf("before_prompt_build")
      .filter((listener) => !holds(listener, "conversation") || mayRecall())
      .filter(({ extension }) => ![extension.manifest.kind].flat().includes("memory") || isPrivateRun(run));
  }

  /** A hook that may start runs hears of none that a hook started, or one, or two in turn, could go on for ever. */
  #audienceOf(event: HookEvent, run: Occasion | undefined, tool?: string): Listener[] {
    const listeners = this.listenersOf(event, tool);
    if (listeners.length === 0) return listeners;
    const starter = this.#latest?.catalogue.enabled.get(run?.sender.replace(/^plugin:/, "") ?? "");
    if (starter?.principal !== run?.sender || !starter?.manifest.contributes?.hooks?.length) return listeners;
    // One that cannot start runs cannot answer with one.
    return listeners.filter((listener) => !holds(listener, "runs"));
  }

  /** Tells all at once. */
  async observe(event: HookEvent, run: Occasion | undefined, payload: Payload, tool?: string): Promise<void> {
    const listeners = this.#audienceOf(event, run, tool);
    await Promise.all(listeners.map((listener) => this.consult(listener, run, payload(listener))));
  }

  /**
   * Tells the listeners of an event whose name has a colon, one after another, and sends on what they say.
   * `onResult` hears each answer before the next listener is told, and `say` takes their words in the chat's place.
   */
  async announce(
    event: HookEvent,
    run: Occasion | undefined,
    context: Payload,
    { onResult, say }: { onResult?(result: HookResult): void; say?(text: string): void } = {},
  ): Promise<void> {
    const [type, action] = event.split(/:(.*)/);
    for (const listener of this.#audienceOf(event, run)) {
      const { principal } = listener.extension;
      const payload = {
        type,
        action,
        sessionKey: run?.sessionKey ?? "",
        timestamp: Date.now(),
        context: context(listener),
      };
      const result = await this.consult(listener, run, payload);
      onResult?.(result);
      const text = result.messages?.join("\n\n").trim();
      if (!run || !text || !this.permits(listener, "send", run)) continue;
      if (say) say(text);
      else this.#services.say(run, principal, text);
    }
  }

  /** Asks one whose failure changes nothing. */
  consult(listener: Listener, run: Occasion | undefined, payload: object, signal?: AbortSignal): Promise<HookResult> {
    return this.ask(listener, run, payload, signal).catch((error) => {
      if (!signal?.aborted) this.#services.log.warn(describeError(error));
      return {};
    });
  }

  /** Rejects when it fails or misses its deadline. */
  async ask(listener: Listener, run: Occasion | undefined, payload: object, signal?: AbortSignal): Promise<HookResult> {
    const { host, paths, scrubber } = this.#services;
    const { extension, event, timeoutMs = DEFAULT_TIMEOUT_MS } = listener;
    try {
      const { config } = host.catalogue().loaded;
      const agent = resolveAgent(config, paths, run ? agentIdOf(run.sessionKey) : defaultAgentId(config));
      const origin = run?.options.origin;
      const context = {
        agentId: agent.id,
        workspaceDir: agent.workspace,
        ...(run && { sessionKey: run.sessionKey, sessionId: run.sessionId ?? undefined, runId: run.id }),
        ...(run && { channelId: origin?.channel ?? CLIENTS_CHANNEL, senderId: origin?.senderId ?? run.sender }),
        accountId: origin?.account,
        conversationId: origin?.chat,
        isOwner: run?.isOwner,
      };
      const call = callContextFor(agent, run);
      const invocation = { event, context, payload: scrubber.value(payload) };
      return await host.callHook(extension, invocation, call, { timeoutMs, signal });
    } catch (error) {
      signal?.throwIfAborted();
      throw new ClawError("HOOK_FAILED", `The ${event} hook of ${extension.principal} failed: ${describeError(error)}`);
    }
  }

  /** Whether a listener holds what its answer needs. The decision is audited, and a refusal logged. */
  permits(listener: Listener, ability: Ability, run: Occasion): boolean {
    const { principal } = listener.extension;
    const message = `${principal} wanted to use ${ability} in its ${listener.event} hook, which it was not granted`;
    const remedy = `To allow it, run \`claw grants add ${principal} --${ability}\``;
    const verdict = holds(listener, ability) ? ALLOW : deny("NOT_GRANTED", message, remedy);
    this.#services.audit({ principal, action: ability, target: listener.event, verdict, runId: run.id });
    if (verdict.kind === "deny") this.#services.log.warn(`${message}. ${remedy}`);
    return verdict.kind === "allow";
  }
}
