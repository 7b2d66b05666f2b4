// One session as this page sees it. Events keep it current, and the history corrects it after a break or a run.

import { signal } from "@preact/signals";
import type { Content } from "../../../sdk/protocol/conversation.ts";
import { describeError } from "../../../sdk/protocol/error.ts";
import { oneAtATime } from "../../../sdk/protocol/in-turn.ts";
import { hello, isBreak, request } from "../gateway/link.ts";
import { randomId } from "../random-id.ts";
import { recall, remember } from "../storage.ts";
import { mentionOf, shownName, splitMentions } from "./attached-files.ts";
import type { Attachment } from "./attachment.ts";
import { type History, isActive, mergeTurns, type Turn, textOf, turnsFromHistory } from "./turn.ts";
import { words } from "./words.ts";

const HISTORY_PAGE = 200;
const HISTORY_MAX = 1000;
/** Room for the frame around a request's params. */
const FRAME_BYTES = 256;

export class Conversation {
  readonly key: string;
  readonly turns = signal<Turn[]>([]);
  readonly loaded = signal(false);
  readonly hasEarlier = signal(false);
  readonly loadProblem = signal<string | undefined>(undefined);
  readonly draft = signal("");
  readonly attachments = signal<Attachment[]>([]);
  /** Why the last thing that the owner tried here did not work. */
  readonly problem = signal<string | undefined>(undefined);
  #sessionId: string | undefined;
  #limit = HISTORY_PAGE;
  readonly #inTurn = oneAtATime();

  constructor(key: string) {
    this.key = key;
    this.draft.value = recall<string>("sessionStorage", `draft.${key}`) ?? "";
    this.turns.value = recall<Turn[]>("sessionStorage", `unsent.${key}`) ?? [];
  }

  setDraft(text: string): void {
    this.draft.value = text;
    remember("sessionStorage", `draft.${this.key}`, text || undefined);
  }

  /** Catches up with the gateway. A message that it never acknowledged goes again under the same key. */
  async resume(): Promise<void> {
    const awaited = new Set(this.turns.peek().filter((turn) => turn.status === "queued" || isActive(turn)));
    for (const turn of this.turns.peek()) if (turn.status === "unsent") void this.#deliver(turn);
    await this.#load();
    // The history has replaced every run that it knows. What is left is a command whose answer the break swallowed.
    if (this.loadProblem.peek() === undefined) {
      for (const turn of this.turns.peek()) if (awaited.has(turn)) this.#change(turn.runId, ended);
    }
  }

  loadEarlier(): void {
    this.#limit = Math.min(this.#limit + HISTORY_PAGE, HISTORY_MAX);
    void this.#load();
  }

  sendDraft(): void {
    const typed = this.draft.value.replace(/^\s*\n/, "").trimEnd();
    const files = this.attachments.value.flatMap(({ file }) => file ?? []);
    const text = [typed, ...files.map(mentionOf)].filter(Boolean).join("\n");
    const message: Content = this.attachments.value.flatMap(({ image }) => image ?? []);
    if (text) message.push({ type: "text", text });
    if (message.length === 0) return;
    const turn: Turn = { runId: randomId(), status: "unsent", message, files, parts: [] };
    // The gateway drops the connection on a larger frame, and the message would then be sent again for ever.
    const maxBytes = hello.value?.policy.maxPayload ?? 0;
    if (new Blob([JSON.stringify(this.#sendParams(turn))]).size + FRAME_BYTES > maxBytes) {
      this.problem.value = words.composer.tooLarge(Math.floor(maxBytes / 2 ** 20));
      return;
    }
    this.turns.value = [...this.turns.value, turn];
    this.#keepUnsent();
    this.setDraft("");
    this.attachments.value = [];
    this.problem.value = undefined;
    void this.#deliver(turn);
  }

  /** Moves a refused message back into the composer. */
  edit(turn: Turn): void {
    this.turns.value = this.turns.value.filter(({ runId }) => runId !== turn.runId);
    this.setDraft([splitMentions(textOf(turn.message)).words, this.draft.value].filter(Boolean).join("\n\n"));
    const files = (turn.files ?? []).map((file) => ({ id: randomId(), name: shownName(file.name), file }));
    const images = turn.message.filter((block) => block.type === "image");
    const restored = images.map((image) => ({ id: randomId(), name: words.chat.attachedImage, image }));
    this.attachments.value = [...restored, ...files, ...this.attachments.value];
  }

  async abort(runId: string): Promise<void> {
    try {
      await request("chat.abort", { sessionKey: this.key, runId });
    } catch (error) {
      this.problem.value = describeError(error);
    }
  }

  /** Applies an event of one run, which another client may have started. */
  follow(runId: string, apply: (turn: Turn) => Turn): void {
    const known = this.turns.value.find((turn) => turn.runId === runId);
    if (known?.status === "ended") return;
    const before = known ?? { runId, status: "running", message: [], parts: [] };
    const after = apply(before);
    if (after === before) return;
    if (known) this.#change(runId, () => after);
    else this.turns.value = [...this.turns.value, after];
    // Only the history has the message that began it.
    if (!known) void this.#load();
  }

  /** For when the gateway says that the session changed. It says so again when a run ends, so one under way can wait. */
  refresh(): void {
    if (!this.turns.value.some(isActive)) void this.#load();
  }

  #sendParams({ runId, message }: Turn): object {
    const images = message.filter((block) => block.type === "image");
    const attachments = images.map(({ mimeType, data }) => ({ type: "image", mimeType, content: data }));
    return { sessionKey: this.key, message: textOf(message), idempotencyKey: runId, attachments };
  }

  /** A message waits for the files of those before it, so that it cannot overtake them. */
  async #send(sent: Turn): Promise<{ status: string }> {
    await this.#inTurn(async () => {
      for (const file of sent.files ?? []) await request("chat.attach", { sessionKey: this.key, ...file });
    });
    return request("chat.send", this.#sendParams(sent));
  }

  async #deliver(sent: Turn): Promise<void> {
    let outcome: Partial<Turn> = { status: "queued", files: undefined };
    try {
      const { status } = await this.#send(sent);
      // Any other answer is the replayed outcome of a run that ended during a break.
      if (status !== "started" && status !== "in_flight") outcome.status = "ended";
    } catch (error) {
      if (isBreak(error)) return;
      outcome = { status: "refused", parts: [{ kind: "error", text: words.chat.refused(describeError(error)) }] };
    }
    this.#change(sent.runId, (turn) => (turn.status === "unsent" ? { ...turn, ...outcome } : turn));
    this.#keepUnsent();
  }

  async #load(): Promise<void> {
    let history: History;
    try {
      history = await request<History>("chat.history", { sessionKey: this.key, limit: this.#limit });
    } catch (error) {
      if (!isBreak(error)) this.loadProblem.value = words.chat.historyFailed(describeError(error));
      return;
    }
    let shown = this.turns.value;
    if (this.#sessionId && this.#sessionId !== history.sessionId) {
      // The session began anew. The answer to the command that did it stays, and so does whatever is still on its way.
      const lastEnded = shown.findLast((turn) => turn.status === "ended");
      shown = shown.filter((turn) => turn.status !== "ended" || turn === lastEnded);
    }
    this.#sessionId = history.sessionId;
    this.turns.value = mergeTurns(shown, turnsFromHistory(history));
    this.hasEarlier.value = history.messages.length >= this.#limit && this.#limit < HISTORY_MAX;
    this.loadProblem.value = undefined;
    this.loaded.value = true;
  }

  #change(runId: string, change: (turn: Turn) => Turn): void {
    this.turns.value = this.turns.value.map((turn) => (turn.runId === runId ? change(turn) : turn));
  }

  #keepUnsent(): void {
    const unsent = this.turns.value.filter((turn) => turn.status === "unsent");
    remember("sessionStorage", `unsent.${this.key}`, unsent.length > 0 ? unsent : undefined);
  }
}

const ended = (turn: Turn): Turn => ({ ...turn, status: "ended" });
