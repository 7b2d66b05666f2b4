// Jobs whose time has come while too many of their kind are under way. Each is called when a place is free.
import type { Claw } from "claw/sdk";
import type { Job, Payload } from "./job.ts";

/** The payload of an alarm whose job is late through no downtime. */
export const WAITED = "waited";

/** The line is lost in a restart, so each job's alarm also rings by itself: one a second, however long the line is. */
const FIRST_MS = 10_000;
const APART_MS = 1000;

export class WaitingLine {
  readonly #alarms: Claw["alarms"];
  readonly #waiting = new Map<string, Payload["kind"]>();

  constructor(alarms: Claw["alarms"]) {
    this.#alarms = alarms;
  }

  join({ id, payload }: Job, now: number): Promise<void> {
    this.#waiting.set(id, payload.kind);
    return this.#alarms.set(id, now + FIRST_MS + this.#waiting.size * APART_MS, WAITED);
  }

  leave(id: string): void {
    this.#waiting.delete(id);
  }

  async callNext(kind: Payload["kind"]): Promise<void> {
    for (const [id, waitsFor] of this.#waiting) {
      if (waitsFor !== kind) continue;
      this.leave(id);
      return this.#alarms.set(id, 0, WAITED);
    }
  }
}
