// The input and output of `claw plugins dev`, where lines arrive from the gateway while the author types.

import { createInterface, type Interface } from "node:readline/promises";
import { printable } from "../../../../core/state/log.ts";
import { oneAtATime } from "../../../../sdk/protocol/in-turn.ts";
import { hasTerminal, isYes } from "../../prompt.ts";

export class DevTerminal {
  readonly isInteractive = hasTerminal() && process.stdout.isTTY;
  #lines: Interface | undefined;
  #isPrompting = false;
  readonly #inTurn = oneAtATime();

  /** Only its first line starts at the margin, so that an extension's words cannot pass for ours. */
  show(label: string, text: string): void {
    const lines = `${label.padEnd(7)} ${printable(text)
      .trimEnd()
      .replaceAll("\n", `\n${" ".repeat(8)}`)}\n`;
    process.stdout.write(this.#isPrompting ? `\r\x1b[K${lines}` : lines);
    if (this.#isPrompting) this.#lines?.prompt(true);
  }

  /** Ends at the end of the input, or when `signal` is aborted. */
  async *commands(prompt: string, signal: AbortSignal): AsyncGenerator<string> {
    const output = this.isInteractive ? process.stdout : undefined;
    const lines = createInterface({ input: process.stdin, output, prompt, signal });
    const iterator = lines[Symbol.asyncIterator]();
    this.#lines = lines;
    // While the terminal is raw, Ctrl-C is only a key.
    lines.on("SIGINT", () => process.kill(process.pid, "SIGINT"));
    lines.on("close", () => {
      this.#lines = undefined;
      this.#isPrompting = false;
    });
    try {
      while (!signal.aborted) {
        this.#setPrompting(true);
        const { done, value } = await iterator.next();
        this.#setPrompting(false);
        if (done) return;
        yield value;
      }
    } finally {
      lines.close();
    }
  }

  /** No, where there is nobody to ask. Questions wait their turn. */
  confirm(question: string, signal: AbortSignal): Promise<boolean> {
    const ask = async (): Promise<boolean> => {
      if (!this.isInteractive || !this.#lines) return false;
      const answer = await this.#lines.question(`${question} [y/N] `, { signal }).catch(() => "");
      if (this.#isPrompting) this.#lines?.prompt();
      return isYes(answer);
    };
    return this.#inTurn(ask);
  }

  /** Lets another program have the terminal while `work` runs. */
  async lend<T>(work: () => Promise<T>): Promise<T> {
    if (!this.isInteractive) return work();
    this.#lines?.pause();
    process.stdin.setRawMode(false);
    try {
      return await work();
    } finally {
      if (this.#lines) process.stdin.setRawMode(true);
      this.#lines?.resume();
    }
  }

  #setPrompting(isOn: boolean): void {
    this.#isPrompting = isOn && this.isInteractive && this.#lines !== undefined;
    if (this.#isPrompting) this.#lines?.prompt();
  }
}
