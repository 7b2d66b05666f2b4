// What an agent asks of its client during one turn. Files and commands go through the core, under its policy.
import type * as acp from "@agentclientprotocol/sdk";
import { ClawError, type JobInfo, MAX_FILE_TRANSFER_BYTES, type Turn, type TurnCall } from "claw/sdk";
import { answerWith, decide, modeOf, questionFor } from "./permissions.ts";
import { note, Updates } from "./updates.ts";

const MAX_TERMINAL_BYTES = 1024 * 1024;
const WAIT_MS = 60_000;
const MAX_WAITING = 64;

const quoted = (word: string): string => (/^[\w./=:@%+,-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

const exitOf = ({ end }: JobInfo): acp.TerminalExitStatus | undefined =>
  end && { exitCode: end.code, signal: end.signal };

export class Requests {
  readonly #turn: Turn;
  readonly #call: TurnCall;
  readonly #updates = new Updates();
  readonly #outputLimits = new Map<string, number>();
  #waiting = 0;
  #lastSent: Promise<unknown> = Promise.resolve();
  #lastAsked: Promise<unknown> = Promise.resolve();

  constructor(turn: Turn, call: TurnCall) {
    this.#turn = turn;
    this.#call = call;
  }

  /** Settles once the core has all that the agent has said. */
  get sent(): Promise<unknown> {
    return this.#lastSent;
  }

  update(update: acp.SessionUpdate): void {
    for (const event of this.#updates.eventsOf(update)) this.#send(event);
  }

  async permit({ toolCall, options }: acp.RequestPermissionRequest): Promise<acp.RequestPermissionResponse> {
    const call = this.#updates.merged(toolCall);
    const decision = decide(call, this.#turn);
    const question = await questionFor(call, this.#turn.cwd);
    // One at a time. A question that cannot be put, such as the sixth after five refusals, is refused.
    const asking = this.#lastAsked.then(() => decision === "ask" && this.#call.ask(question)).catch(() => false);
    this.#lastAsked = asking;
    const isAllowed = decision === "allow" || (await asking);
    if (this.#call.signal.aborted) return { outcome: { outcome: "cancelled" } };
    this.#send(note({ permission: question, isAllowed }));
    return answerWith(options, isAllowed);
  }

  async read({ path, line, limit }: acp.ReadTextFileRequest): Promise<acp.ReadTextFileResponse> {
    const info = await this.#call.workspace.stat(path);
    if (!info) throw new ClawError("NOT_FOUND", path);
    if (info.size > MAX_FILE_TRANSFER_BYTES) throw new ClawError("TOO_LARGE", `${path} is over 16 MiB`);
    const content = new TextDecoder("utf-8", { ignoreBOM: true }).decode(await this.#call.workspace.read(path));
    const first = Math.max((line ?? 1) - 1, 0);
    const lines = content.split(/(?<=\n)/).slice(first, first + (limit ?? Number.POSITIVE_INFINITY));
    return { content: lines.join("") };
  }

  async write({ path, content }: acp.WriteTextFileRequest): Promise<object> {
    this.#refuseIfAllDenied();
    await this.#call.workspace.write(path, content);
    return {};
  }

  async run(request: acp.CreateTerminalRequest): Promise<acp.CreateTerminalResponse> {
    this.#refuseIfAllDenied();
    const { command, args = [], env = [], cwd, outputByteLimit } = request;
    const { id } = await this.#waitFor(() =>
      this.#call.commands.start({
        // Agents send a whole line for a shell as `command`, or a program and its arguments.
        command: args.length > 0 ? [command, ...args].map(quoted).join(" ") : command,
        env: Object.fromEntries(env.map(({ name, value }) => [name, value])),
        workdir: cwd ?? undefined,
      }),
    );
    this.#outputLimits.set(id, Math.min(outputByteLimit ?? MAX_TERMINAL_BYTES, MAX_TERMINAL_BYTES));
    return { terminalId: id };
  }

  async output(id: string): Promise<acp.TerminalOutputResponse> {
    const { job, text, dropped, refusals } = await this.#call.commands.read(id, { offset: 0 });
    const bytes = new TextEncoder().encode([text, ...refusals].join("\n"));
    let start = Math.max(bytes.length - (this.#outputLimits.get(id) ?? 0), 0);
    // The protocol wants the cut between two characters.
    while (((bytes[start] ?? 0) & 0xc0) === 0x80) start++;
    const output = new TextDecoder().decode(bytes.subarray(start));
    return { output, truncated: start > 0 || dropped > 0, exitStatus: exitOf(job) };
  }

  async wait(id: string): Promise<acp.WaitForTerminalExitResponse> {
    for (;;) {
      const { job } = await this.#waitFor(() => this.#call.commands.read(id, { waitMs: WAIT_MS }));
      const exit = exitOf(job);
      if (exit) return exit;
    }
  }

  async end(id: string, how: "kill" | "remove"): Promise<object> {
    await this.#call.commands[how](id);
    return {};
  }

  /** Each holds one of the calls that all the container's sessions may have open. */
  async #waitFor<T>(work: () => Promise<T>): Promise<T> {
    if (this.#waiting >= MAX_WAITING) throw new ClawError("TOO_MANY_JOBS", `${MAX_WAITING} terminals are waited for`);
    this.#waiting++;
    return work().finally(() => this.#waiting--);
  }

  #refuseIfAllDenied(): void {
    if (modeOf(this.#turn) === "deny-all") throw new ClawError("FORBIDDEN", "The owner's permissionMode is deny-all");
  }

  #send(event: Parameters<TurnCall["emit"]>[0]): void {
    this.#lastSent = this.#lastSent.then(() => this.#call.emit(event)).catch(() => {});
  }
}
