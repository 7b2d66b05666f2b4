// One connection to a server: registration, PING, and commands whose fate is known.
import { ClawError, oneAtATime, type TcpSocket } from "claw/sdk";
import { fold, formatLine, type Line, nickOf, readLines } from "./lines.ts";

const ANSWER_MS = 45_000;
const KEEP_ALIVE_MS = 120_000;
const MAX_NICK_TRIES = 4;
const NICK_IN_USE = ["433", "436", "437"];
const WANTED_CAPABILITIES = ["account-tag", "message-tags"];

export class Session {
  nick: string;
  /** Resolves when the server has said all of its welcome. */
  readonly welcomed = Promise.withResolvers<void>();
  readonly #socket: TcpSocket;
  readonly #writer: WritableStreamDefaultWriter<Uint8Array>;
  readonly #ended = Promise.withResolvers<never>();
  readonly #inTurn = oneAtATime();
  #asking: { token: string; errors: Line[]; resolve(errors: Line[]): void } | undefined;
  #offered: string[] = [];
  #nickTries = 0;
  #isRegistered = false;

  constructor(socket: TcpSocket, nick: string) {
    this.nick = nick;
    this.#socket = socket;
    this.#writer = socket.writable.getWriter();
  }

  /** Registers, and hands over each PRIVMSG in order. Rejects, with the cause, when the connection ends. */
  async run(password: string | undefined, onMessage: (line: Line) => Promise<void>): Promise<never> {
    // A connection can die without a word, as it does when a laptop sleeps.
    const keepAlive = setInterval(() => this.ask().catch(() => {}), KEEP_ALIVE_MS);
    this.#register(password).catch((error) => this.end(error));
    this.#read(onMessage).catch((error) => this.end(error));
    return this.#ended.promise.finally(() => clearInterval(keepAlive));
  }

  /**
   * Sends lines, and gives the errors that they caused. IRC confirms nothing, but a server works in order: its answer to
   * a PING behind them shows that it has taken them.
   */
  ask(...lines: string[]): Promise<Line[]> {
    return this.#inTurn(async () => {
      const { promise, resolve } = Promise.withResolvers<Line[]>();
      const token = crypto.randomUUID();
      this.#asking = { token, errors: [], resolve };
      return this.#inTime(this.#write(...lines, formatLine("PING", token)).then(() => promise));
    });
  }

  end(cause: unknown): void {
    this.#ended.reject(cause);
    void this.#socket.close();
  }

  async #inTime<Result>(work: Promise<Result>): Promise<Result> {
    const timer = setTimeout(() => this.end(new Error("The server does not answer")), ANSWER_MS);
    return Promise.race([work, this.#ended.promise]).finally(() => clearTimeout(timer));
  }

  #write(...lines: string[]): Promise<void> {
    return this.#writer.write(new TextEncoder().encode(lines.join("")));
  }

  async #register(password: string | undefined): Promise<void> {
    // claw puts the password in only if this is the whole of the first write.
    if (password) await this.#write(formatLine("PASS", password));
    await this.#write("CAP LS 302\r\n", formatLine("NICK", this.nick), formatLine("USER", "claw", "0", "*", "claw"));
    await this.#inTime(this.welcomed.promise);
  }

  async #read(onMessage: (line: Line) => Promise<void>): Promise<never> {
    for await (const line of readLines(this.#socket.readable)) {
      const { command, source, params } = line;
      const last = params.at(-1) ?? "";
      if (command === "PRIVMSG") await onMessage(line);
      else if (command === "PING") await this.#write(formatLine("PONG", last));
      else if (command === "PONG" && last === this.#asking?.token) this.#asking.resolve(this.#asking.errors);
      else if (command === "NICK" && fold(nickOf(source)) === fold(this.nick)) this.nick = last;
      else if (!this.#isRegistered) await this.#negotiate(line);
      else if (command === "ERROR") throw new Error(`The server closed the connection: ${last}`);
      else if (/^[459]\d\d$/.test(command)) this.#asking?.errors.push(line);
    }
    throw new Error("The server closed the connection");
  }

  async #negotiate(line: Line): Promise<void> {
    const { command, params } = line;
    if (command === "CAP") await this.#chooseCapabilities(line);
    else if (command === "001") this.nick = params[0] ?? this.nick;
    else if (NICK_IN_USE.includes(command) && ++this.#nickTries < MAX_NICK_TRIES) {
      // No longer than before, in case that was all that the server allows.
      this.nick = this.nick.length < 9 ? `${this.nick}_` : this.nick.slice(0, -1) + this.#nickTries;
      await this.#write(formatLine("NICK", this.nick));
    } else if (["ERROR", "432", "464", "465", ...NICK_IN_USE].includes(command)) {
      const remedy = "Check channels.irc.nick and channels.irc.password";
      throw new ClawError("REFUSED", `The server did not let the bot in: ${params.at(-1)}`, remedy);
    } else if (command === "376" || command === "422") {
      // The end of the message of the day, or word that there is none.
      this.#isRegistered = true;
      this.welcomed.resolve();
    }
  }

  async #chooseCapabilities({ params }: Line): Promise<void> {
    const [, verb, more] = params;
    if (verb === "ACK" || verb === "NAK") return this.#write("CAP END\r\n");
    if (verb !== "LS") return;
    this.#offered.push(...(params.at(-1) ?? "").split(" "));
    if (more === "*") return;
    const wanted = WANTED_CAPABILITIES.filter((name) => this.#offered.includes(name));
    await this.#write(wanted.length > 0 ? formatLine("CAP", "REQ", wanted.join(" ")) : "CAP END\r\n");
  }
}
