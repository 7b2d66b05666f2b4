// The holders' databases. Each has a process of its own while it is in use, and a queue of its own.
import { existsSync, mkdirSync } from "node:fs";
import { rm } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { DATABASE_LIMITS, type DatabaseLimits, type DatabaseSettings } from "../../../sdk/protocol/database-host.ts";
import { ClawError } from "../../../sdk/protocol/error.ts";
import type { Packet } from "../../../sdk/protocol/packet.ts";
import type { Grantee } from "../../policy/grant-store.ts";
import type { Logger } from "../../state/log.ts";
import { DIST } from "../../state/paths.ts";
import type { Home } from "../home.ts";
import { createLauncher, type Launcher, launchNode } from "../isolate/launch.ts";
import { DatabaseProcess } from "./database-process.ts";
import { databaseFolder } from "./places.ts";

interface Slot {
  file: string;
  last: Promise<unknown>;
  process?: DatabaseProcess;
  idle?: NodeJS.Timeout;
}

/** Without Node's permission model, which SQLite's own file access passes by, and under which it loads no extension. */
const launchDatabase: Parameters<typeof createLauncher<DatabaseSettings>>[1] = (bubblewrap, settings) => {
  const main = join(DIST, "database-host.cjs");
  const reach = { readable: [main, settings.vectors], writable: [dirname(settings.file)] };
  return launchNode(bubblewrap, [main, JSON.stringify(settings)], reach);
};

export class Databases {
  readonly #home: Pick<Home, "paths" | "env">;
  readonly #limits: DatabaseLimits;
  readonly #launcher: Launcher<DatabaseSettings>;
  readonly #slots = new Map<string, Slot>();
  #isClosed = false;

  constructor(home: Pick<Home, "paths" | "env">, log: Logger, limits: DatabaseLimits = DATABASE_LIMITS) {
    this.#home = home;
    this.#limits = limits;
    this.#launcher = createLauncher(home.env, launchDatabase, (why) =>
      log.warn(`bubblewrap does not work here, so only SQLite's own checks confine extensions' databases: ${why}`),
    );
  }

  /** `check` is called when the request's turn has come, and throws to refuse it. */
  batch(holder: Grantee, request: Packet, signal: AbortSignal, check: () => void): Promise<Packet> {
    return this.#inTurn(holder, async (slot) => {
      // Uninstalling, in another process, deletes the file from under it.
      if (!existsSync(slot.file)) await slot.process?.kill();
      signal.throwIfAborted();
      check();
      const running = slot.process && !slot.process.endedBy ? slot.process : this.#start(slot);
      const stop = (): unknown => running.kill();
      signal.addEventListener("abort", stop);
      return running.ask(request).finally(() => signal.removeEventListener("abort", stop));
    });
  }

  reset(holder: Grantee, check: () => void): Promise<null> {
    return this.#inTurn(holder, async (slot) => {
      check();
      await slot.process?.kill();
      await rm(dirname(slot.file), { recursive: true, force: true });
      return null;
    });
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all(this.#slots.values().map((slot) => slot.process?.kill()));
  }

  #inTurn<Result>(holder: Grantee, work: (slot: Slot) => Promise<Result>): Promise<Result> {
    const file = join(databaseFolder(this.#home.paths, holder), "data.sqlite");
    const slot = this.#slots.get(file) ?? { file, last: Promise.resolve() };
    this.#slots.set(file, slot);
    const result = slot.last.then(() => {
      clearTimeout(slot.idle);
      return work(slot);
    });
    slot.last = result
      .catch(() => {})
      .then(() => {
        slot.idle = setTimeout(() => slot.process?.kill(), this.#limits.idleMs).unref();
      });
    return result;
  }

  #start(slot: Slot): DatabaseProcess {
    if (this.#isClosed) throw new ClawError("DATABASE_STOPPED", "claw is shutting down");
    const vectors: string = createRequire(import.meta.url)("sqlite-vec").getLoadablePath();
    mkdirSync(dirname(slot.file), { recursive: true, mode: 0o700 });
    slot.process = new DatabaseProcess(this.#launcher, { ...this.#limits, file: slot.file, vectors });
    return slot.process;
  }
}
