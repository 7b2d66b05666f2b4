import { createInterface, type Interface } from "node:readline/promises";
import { describeError } from "../../../sdk/protocol/error.ts";
import { LastingLink } from "../lasting-link.ts";
import { LaterReplies } from "../later-replies.ts";
import type { AddressOptions } from "../link.ts";
import { print, say } from "../output.ts";
import { hasTerminal } from "../prompt.ts";
import { runTurn, type TurnOptions, type TurnOutcome, type TurnParams } from "../turn.ts";
import { TurnView } from "../turn-view.ts";

interface ChatOptions extends AddressOptions, Pick<TurnParams, "sessionKey" | "thinking"> {
  agent?: string;
}

/** The lines of a paste arrive together, and make one message. */
const PASTE_MS = 15;

/** The owner's messages in order, those typed during a run included. */
class Input {
  readonly lines: Interface;
  isClosed = false;
  readonly #isTerminal: boolean;
  readonly #waiting: string[] = [];
  #pasted: string[] = [];
  #timer: NodeJS.Timeout | undefined;
  #wake = (): void => {};

  /** `intercept` says whether it has dealt with a typed line at once. */
  constructor(isTerminal: boolean, intercept: (line: string) => boolean) {
    this.#isTerminal = isTerminal;
    const output = isTerminal ? process.stderr : undefined;
    this.lines = createInterface({
      input: process.stdin,
      output,
      terminal: isTerminal,
      crlfDelay: Number.POSITIVE_INFINITY,
    });
    this.lines.on("line", (line) => {
      if (isTerminal && intercept(line)) return;
      this.#pasted.push(line);
      clearTimeout(this.#timer);
      if (isTerminal) this.#timer = setTimeout(() => this.#endMessage(), PASTE_MS);
      else this.#endMessage();
    });
    this.lines.on("close", () => {
      this.isClosed = true;
      this.#endMessage();
    });
  }

  /** Undefined at the end of the input. */
  async next(): Promise<string | undefined> {
    while (this.#waiting.length === 0 && !this.isClosed) {
      if (this.#isTerminal) this.lines.prompt(true);
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    }
    return this.#waiting.shift();
  }

  dropWaiting(): void {
    this.#waiting.length = 0;
  }

  #endMessage(): void {
    const message = this.#pasted.join("\n").trim();
    this.#pasted = [];
    if (message) this.#waiting.push(message);
    this.#wake();
  }
}

async function converse(
  link: LastingLink,
  params: TurnParams,
  options: Omit<TurnOptions, "view">,
): Promise<Partial<TurnOutcome>> {
  const view = new TurnView({ streams: process.stdout.isTTY, showsTools: true });
  const { status, text, sessionKey } = await runTurn(link, params, { ...options, view }).catch((error) => ({
    status: "error" as const,
    sessionKey: undefined,
    text: describeError(error),
  }));
  if (status === "ok") view.answer(text);
  else {
    view.endLine();
    say(text || "Stopped");
  }
  return { status, sessionKey };
}

export async function chat(options: ChatOptions): Promise<void> {
  const { sessionKey, agent: agentId, thinking } = options;
  const isTerminal = hasTerminal();
  const link = new LastingLink(options);
  const later = new LaterReplies(link);
  const leaving = new AbortController();
  let input: Input | undefined;
  let running: AbortController | undefined;
  const stop = (): boolean => {
    input?.dropWaiting();
    running?.abort();
    return running !== undefined;
  };
  const leave = (): void => {
    stop();
    leaving.abort();
    input?.lines.close();
  };
  try {
    await link.open();
    input = new Input(isTerminal, (line) => running !== undefined && line.trim() === "/stop" && stop());
    const { lines } = input;
    lines.on("SIGINT", () => {
      if (stop()) return;
      if (lines.line === "") return leave();
      lines.write(null, { ctrl: true, name: "e" });
      lines.write(null, { ctrl: true, name: "u" });
    });
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, leave);
    const ask = async (question: string, signal: AbortSignal): Promise<string | undefined> =>
      lines.question(question, { signal }).catch(() => undefined);
    if (isTerminal) say("/help lists the commands. Ctrl-C stops an answer; /exit or Ctrl-D leaves.\n");

    for (let message = await input.next(); message && !/^\/(exit|quit)$/i.test(message); message = await input.next()) {
      running = new AbortController();
      const params = { message, sessionKey, agentId, thinking };
      later.hold();
      const outcome = await converse(link, params, { signal: running.signal, ask: isTerminal ? ask : undefined });
      running = undefined;
      if (isTerminal) print();
      else if (outcome.status !== "ok") process.exitCode = 1;
      later.release(outcome.sessionKey, (reply) => {
        print(isTerminal ? `\n${reply}\n` : reply);
        if (isTerminal && !input?.isClosed) lines.prompt(true);
      });
    }
    if (!isTerminal) await later.awaitIfLast(leaving.signal);
    if (isTerminal && input.isClosed) say("");
  } finally {
    input?.lines.close();
    process.stdin.destroy();
    await link.close();
  }
}
