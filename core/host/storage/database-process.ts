// One life of one database's process, as the gateway sees it. Its SQL comes from a sandbox, so it may hang, swell or lie.
import type { ChildProcess } from "node:child_process";
import type { Duplex } from "node:stream";
import { type DatabaseSettings, FRAME, OVER_MEMORY } from "../../../sdk/protocol/database-host.ts";
import { ClawError, describeError } from "../../../sdk/protocol/error.ts";
import { encodeFrame, type Frame } from "../../../sdk/protocol/framing.ts";
import { PIPE_FD } from "../../../sdk/protocol/isolate-host.ts";
import type { Packet } from "../../../sdk/protocol/packet.ts";
import type { WireFailure } from "../../../sdk/protocol/sql-wire.ts";
import { killTree, type Launcher } from "../isolate/launch.ts";
import { readFrames } from "../isolate/read-frames.ts";
import { DEFAULT_LIMITS } from "../supervisor/runtime.ts";

const MAX_FAILURE_LENGTH = 16_384;

const stopped = (why: string): ClawError =>
  new ClawError("DATABASE_STOPPED", `The database's process ${why}`, "Try again");

export class DatabaseProcess {
  /** Resolves when the process is gone. */
  readonly exited: Promise<void>;
  endedBy: Error | undefined;
  readonly #launcher: Launcher<DatabaseSettings>;
  readonly #settings: DatabaseSettings;
  readonly #exit = Promise.withResolvers<void>();
  readonly #ready = Promise.withResolvers<Duplex>();
  #child: ChildProcess | undefined;
  #waiting: PromiseWithResolvers<Packet> | undefined;

  constructor(launcher: Launcher<DatabaseSettings>, settings: DatabaseSettings) {
    this.#launcher = launcher;
    this.#settings = settings;
    this.exited = this.#exit.promise;
    this.#launch();
  }

  /** One at a time. */
  ask(request: Packet): Promise<Packet> {
    const frame = encodeFrame({ ...request, channel: 0 });
    const { deadlineMs } = this.#settings;
    const expire = (): void =>
      void this.kill(new ClawError("SQL_TIMEOUT", `A call took over ${deadlineMs / 1000} s`, "Do less at once"));
    const deadline = setTimeout(expire, deadlineMs);
    this.#waiting = Promise.withResolvers();
    void this.#ready.promise.then((pipe) => pipe.write(frame));
    return this.#waiting.promise.finally(() => clearTimeout(deadline));
  }

  /** What it has not committed is undone when the database is next opened. */
  kill(reason: Error = stopped("was stopped")): Promise<void> {
    this.endedBy ??= reason;
    if (this.#child) killTree(this.#child);
    this.#waiting?.reject(this.endedBy);
    return this.exited;
  }

  #launch(): void {
    const { child, wrapper } = this.#launcher.launch(this.#settings);
    this.#child = child;
    let [stderr, hasSpoken] = ["", false];
    child.on("error", (error) => {
      stderr = error.message;
    });
    child.once("close", (code, signal) => {
      const why = stderr.trim() || signal || `exit code ${code}`;
      if (!hasSpoken && !this.endedBy && !signal && this.#launcher.failed(wrapper, why)) return this.#launch();
      void this.kill(stopped(`${hasSpoken ? "ended" : "could not start"} (${why})`));
      this.#exit.resolve();
    });
    if (child.pid === undefined) return;
    child.stderr?.on("data", (chunk: Buffer) => {
      if (stderr.length < 500) stderr += chunk.toString("utf8", 0, 500);
      if (!chunk.includes(OVER_MEMORY)) return;
      const message = `A call took over ${this.#settings.memoryMb} MB of memory`;
      void this.kill(new ClawError("SQL_OUT_OF_MEMORY", message, "Do less at once"));
    });
    const pipe = child.stdio[PIPE_FD] as Duplex;
    // "close" reports it, with more to say.
    pipe.on("error", () => {});
    const receive = (frame: Frame): void => {
      if (hasSpoken) this.#takeAnswer(frame);
      else {
        hasSpoken = true;
        this.#launcher.worked(wrapper);
        this.#ready.resolve(pipe);
      }
    };
    readFrames(pipe, DEFAULT_LIMITS, receive, (error) => this.kill(stopped(`misbehaved (${describeError(error)})`)));
  }

  #takeAnswer({ channel, json, bytes }: Frame): void {
    const waiting = this.#waiting;
    if (!waiting) throw new Error("it spoke unasked");
    if (channel === FRAME.result) waiting.resolve({ json, bytes });
    else {
      const { code, message, remedy }: WireFailure = JSON.parse(json.slice(0, MAX_FAILURE_LENGTH));
      waiting.reject(new ClawError(code, message, remedy));
    }
    this.#waiting = undefined;
  }
}
