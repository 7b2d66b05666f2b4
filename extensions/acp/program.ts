// An agent as a child of this process, inside their container.
import { ndJsonStream, type Stream } from "@agentclientprotocol/sdk";
import { errorCode, type InstanceConfig } from "claw/sdk";

const LAST_WORDS_CHARS = 1000;
/** For its last output after its exit. A process that it left may hold the pipes open for ever. */
const DRAIN_MS = 200;
const MAX_MESSAGE_BYTES = 24 * 1024 * 1024;
/** From the start of one turn to that of the next. */
const MAX_OUTPUT = { bytes: 128 * 1024 * 1024, lines: 100_000 };
const MAX_UNREAD_BYTES = 64 * 1024 * 1024;
const NEWLINE = 10;

export interface Program {
  stream: Stream;
  /** Gives the reason, once it has ended or been ended. */
  ended: Promise<string>;
  end(why: string): void;
  resetMeter(): void;
}

export function startProgram({ command = "", args }: InstanceConfig, cwd: string, env: NodeJS.ProcessEnv): Program {
  const child = process.getBuiltinModule("node:child_process").spawn(command, args, { cwd, env, detached: true });
  const ending = Promise.withResolvers<string>();
  let used = { bytes: 0, lines: 0 };
  let lastWords = "";

  function end(why: string): void {
    ending.resolve(why);
    for (const pipe of [child.stdin, child.stdout, child.stderr]) pipe.destroy();
    try {
      // The whole group, since a launcher such as npx has children of its own.
      if (child.pid) process.kill(-child.pid, "SIGKILL");
    } catch {
      // None of them is left.
    }
  }

  function isWithinBounds(bytes: Uint8Array): boolean {
    used.bytes += bytes.length;
    for (let at = bytes.indexOf(NEWLINE); at >= 0; at = bytes.indexOf(NEWLINE, at + 1)) used.lines++;
    const fits = used.bytes <= MAX_OUTPUT.bytes && used.lines <= MAX_OUTPUT.lines;
    if (!fits) end("it flooded claw with output");
    return fits;
  }

  child.on("error", (error) =>
    end(errorCode(error) === "ENOENT" ? `its container has no program "${command}"` : error.message),
  );
  child.on("exit", (code, signal) => {
    setTimeout(() => end(`it ended (${signal ?? `exit code ${code}`}) ${lastWords.trim()}`.trim()), DRAIN_MS);
  });
  // A closed pipe shows as an exit, with more to say.
  child.stdin.on("error", () => {});
  child.stderr.on("data", (bytes: Buffer) => {
    if (isWithinBounds(bytes)) lastWords = (lastWords + bytes.subarray(-LAST_WORDS_CHARS)).slice(-LAST_WORDS_CHARS);
  });
  const input = new ReadableStream<Uint8Array>({
    start(controller): void {
      child.stdout.on("data", (bytes: Buffer) => {
        child.stdout.pause();
        if (isWithinBounds(bytes)) controller.enqueue(bytes);
      });
    },
    // One chunk for each turn of the event loop, so that a flood cannot keep this process from answering claw.
    pull: (): void => void setImmediate(() => child.stdout.resume()),
    cancel: (): void => end("its output could not be read"),
  });
  const output = new WritableStream<Uint8Array>({
    write(bytes): void {
      if (child.stdin.writableLength > MAX_UNREAD_BYTES) end("it does not read what it asks for");
      else child.stdin.write(bytes);
    },
  });
  return {
    stream: ndJsonStream(output, input, { maxMessageBytes: MAX_MESSAGE_BYTES }),
    ended: ending.promise,
    end,
    resetMeter(): void {
      used = { bytes: 0, lines: 0 };
    },
  };
}
