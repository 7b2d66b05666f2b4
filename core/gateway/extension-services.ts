import { setTimeout as sleep } from "node:timers/promises";
import { describeError } from "../../sdk/protocol/error.ts";
import type { Catalogue } from "../host/catalogue.ts";
import { offeredIn } from "../host/entrances.ts";
import type { Services } from "./services.ts";

const backOffMs = (failures: number): number => Math.min(1000 * 4 ** failures, 600_000);

/** Runs each extension's services until they return, and again whenever its code or its settings change. */
export class ExtensionServices {
  readonly #services: Pick<Services, "host" | "log">;
  readonly #running = new Map<string, AbortController>();

  constructor(services: Pick<Services, "host" | "log">) {
    this.#services = services;
  }

  follow(catalogue: Catalogue): void {
    const wanted = new Map(
      offeredIn(catalogue, "services")
        .filter(({ extension }) => extension.grant.abilities.includes("background"))
        .map(({ id, extension }) => [`${this.#services.host.revisionOf(extension.id)} ${id}`, { id, extension }]),
    );
    for (const [key, running] of this.#running) {
      if (wanted.has(key)) continue;
      running.abort();
      this.#running.delete(key);
    }
    for (const [key, { id, extension }] of wanted) {
      if (this.#running.has(key)) continue;
      const running = new AbortController();
      this.#running.set(key, running);
      void this.#run(extension.id, id, running.signal);
    }
  }

  close(): void {
    for (const running of this.#running.values()) running.abort();
  }

  async #run(extensionId: string, id: string, signal: AbortSignal): Promise<void> {
    const { host, log } = this.#services;
    for (let failures = 0; !signal.aborted; failures++) {
      try {
        await host.call(extensionId, "service", { id }, { signal });
        return;
      } catch (error) {
        if (!signal.aborted) log.warn(`The service "${id}" of "${extensionId}" failed: ${describeError(error)}`);
        await sleep(backOffMs(failures), undefined, { signal, ref: false }).catch(() => {});
      }
    }
  }
}
