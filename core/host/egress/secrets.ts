// Values go in on the way out, and come out on the way back.

import type { Grant, SecretBinding } from "../../policy/grant.ts";
import { formatTarget, type Target } from "../../policy/net-pattern.ts";
import { MIN_SECRET_LENGTH, Scrubber } from "../../policy/scrub.ts";
import { urlForms } from "../../policy/secret-forms.ts";
import { boundTo, mayReceive, type SecretCarrier } from "../../policy/secret-placement.ts";
import type { ScrubStream } from "../../policy/secret-search.ts";
import { PLACEHOLDER_PREFIX } from "../../policy/secret-store.ts";
import { shellWord } from "../../policy/shell-word.ts";
import { ALLOW, type Audit, type Decision, deny, enforce, type Verdict } from "../../policy/verdict.ts";

export interface Swapped<Message> {
  message: Message;
  /** The values that went in, by placeholder. */
  used: Map<string, string>;
}

const MAX_CACHED_SCRUBBERS = 32;

export class SecretKeeper {
  readonly #scrubber: Scrubber;
  readonly #audit: Audit;
  readonly #scrubberFor = new Map<string, Scrubber>();

  constructor({ scrubber, audit }: { scrubber: Scrubber; audit: Audit }) {
    this.#scrubber = scrubber;
    this.#audit = audit;
  }

  /** Fills in each secret that stands in its place and may go to this target, and records those that do not. */
  async swap<Message>(
    grant: Grant,
    target: Target,
    carrier: SecretCarrier<Message>,
    original: Message,
  ): Promise<Swapped<Message>> {
    const { principal } = grant;
    const decision = ({ name }: SecretBinding, verdict: Verdict): Decision => {
      return { principal, action: "secret", target: `${name} to ${formatTarget(target)}`, verdict };
    };
    const used = new Map<string, string>();
    let message = original;
    for (const binding of grant.secrets) {
      const fill = mayReceive(binding, target) ? carrier.locate(message, binding) : undefined;
      if (!fill) continue;
      const value = (await binding.value()) ?? "";
      this.#scrubber.add(value);
      if (value) message = fill(value);
      enforce(this.#audit, decision(binding, value ? ALLOW : notSet(principal, binding)));
      used.set(binding.placeholder, value);
    }
    // One search nearly always settles it, where a provider has twenty secrets and a request may hold megabytes.
    const holdsNone = grant.secrets.length > 1 && !carrier.mentions(message, PLACEHOLDER_PREFIX);
    for (const binding of grant.secrets) {
      if (holdsNone && binding.placeholder.startsWith(PLACEHOLDER_PREFIX)) continue;
      if (carrier.mentions(message, binding.placeholder)) this.#audit(decision(binding, withheld(binding, target)));
    }
    return { message, used };
  }

  /** Turns values that a server put in a redirect back into placeholders, and removes any other that it knows. */
  restore(location: string, used: ReadonlyMap<string, string>): string {
    let restored = location;
    for (const [placeholder, value] of used) {
      if (value.length < MIN_SECRET_LENGTH) continue;
      for (const form of urlForms(value)) restored = restored.replaceAll(form, () => placeholder);
    }
    return this.#scrubber.text(restored);
  }

  /**
   * Scrubs every known value from what a target sends. Only the values that this principal may send there make a tail
   * wait: a plugin with a server of its own could otherwise learn anyone's key from which bytes are held back.
   */
  async scrubFrom(grant: Grant, target: Target, used?: ReadonlyMap<string, string>): Promise<ScrubStream<Uint8Array>> {
    const values: string[] = [];
    for (const binding of boundTo(grant, target)) {
      // A secret that cannot be read must not fail a request that does not use it.
      const value = used?.get(binding.placeholder) ?? (await binding.value().catch(() => undefined));
      if (value) values.push(value);
    }
    const own = this.#scrubberOf(values).byteStream();
    const all = this.#scrubber.byteStream({ hold: false });
    return { push: (chunk) => all.push(own.push(chunk)), end: () => all.push(own.end()) };
  }

  #scrubberOf(values: string[]): Scrubber {
    const key = JSON.stringify(values);
    const scrubber = this.#scrubberFor.get(key) ?? new Scrubber();
    for (const value of values) scrubber.add(value);
    if (this.#scrubberFor.size >= MAX_CACHED_SCRUBBERS) this.#scrubberFor.clear();
    this.#scrubberFor.set(key, scrubber);
    return scrubber;
  }
}

function notSet(principal: string, { name }: SecretBinding): Verdict {
  return deny(
    "SECRET_NOT_SET",
    `${principal} needs the secret ${name}, which is not set`,
    `claw secrets set ${shellWord(name)} --for ${shellWord(principal)}`,
  );
}

function withheld(binding: SecretBinding, target: Target): Verdict {
  let why = `it goes only to ${binding.hosts.join(", ")}`;
  if (mayReceive(binding, target)) why = `it goes only in ${binding.in}`;
  else if (mayReceive(binding, { ...target, tls: true }))
    why = "without TLS it goes only to a host named with its port";
  return deny("SECRET_WITHHELD", `The placeholder of ${binding.name} was sent as it is: ${why}`);
}
