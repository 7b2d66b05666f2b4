// One page, with what it has said and done between calls.
import { ClawError } from "claw/sdk";
import type { Dialog, Download, FileChooser, Locator, Page } from "playwright-core";
import { within } from "./deadline.ts";

export interface Upload {
  name: string;
  mimeType: string;
  buffer: Buffer;
}

const KEPT_LINES = 200;
const LINE_CHARS = 1000;
const MAX_EVENTS = 10;
const MAX_DOWNLOADS = 5;
const DOWNLOAD_MS = 5 * 60_000;
const ANSWER_MS = 3000;

function keep<Line>(lines: Line[], line: Line): void {
  if (lines.push(line) > KEPT_LINES) lines.shift();
}

export class Tab {
  /** Random, so that an id from before a restart names no other tab. */
  readonly id = crypto.randomUUID().slice(0, 8);
  readonly page: Page;
  readonly console: { level: string; text: string }[] = [];
  readonly errors: string[] = [];
  readonly requests: string[] = [];
  /** For the next result. They hold the page's words. */
  readonly events: string[] = [];
  /** Not yet in the workspace. */
  readonly downloads: Download[] = [];
  /** Where the last call's download went, if it had one. */
  justSaved: string | undefined;
  label: string | undefined;
  /** The answer to the next dialog. */
  answer: { accept: boolean; promptText?: string | undefined } | undefined;
  users = 0;
  hasCrashed = false;
  #onChooser: ((chooser: FileChooser) => void) | undefined;

  /** `isShared` says that a person may be using it too. */
  constructor(page: Page, isShared: boolean) {
    this.page = page;
    page.on("console", (line) => keep(this.console, { level: line.type(), text: line.text().slice(0, LINE_CHARS) }));
    page.on("pageerror", ({ message }) => {
      const text = message.slice(0, LINE_CHARS);
      keep(this.errors, text);
      keep(this.console, { level: "error", text: `Uncaught ${text}` });
    });
    page.on("response", (response) => {
      keep(this.requests, `${response.request().method()} ${response.url().slice(0, LINE_CHARS)} ${response.status()}`);
    });
    page.on("requestfailed", (request) => {
      keep(this.requests, `${request.method()} ${request.url().slice(0, LINE_CHARS)} ${request.failure()?.errorText}`);
    });
    page.on("dialog", (dialog) => {
      if (!isShared || this.users > 0 || this.answer) this.#answer(dialog).catch(() => {});
    });
    if (isShared) return;
    page.on("crash", () => {
      this.hasCrashed = true;
      page.close().catch(() => {});
    });
    page.on("download", (download) => {
      const drop = (): void =>
        void download.cancel().then(
          () => download.delete().catch(() => {}),
          () => {},
        );
      if (this.downloads.length >= MAX_DOWNLOADS) return drop();
      this.downloads.push(download);
      setTimeout(drop, DOWNLOAD_MS).unref();
    });
  }

  tell(event: string): void {
    if (this.events.length < MAX_EVENTS) this.events.push(event.slice(0, LINE_CHARS));
  }

  async describe(): Promise<{ targetId: string; label?: string | undefined; title: string; url: string }> {
    const title = await within(1000, this.page.title(), () => "").catch(() => "");
    const url = this.page.url().slice(0, 2000);
    return { targetId: this.id, label: this.label, title: title.slice(0, 300), url };
  }

  /** False while a script keeps the page's thread to itself. */
  isAnswering(): Promise<boolean> {
    const answered = Promise.allSettled([this.page.evaluate("0")]).then(() => true);
    return within(ANSWER_MS, answered, () => false);
  }

  /** By a snapshot's ref, in any way that a model copies one, or else by a selector. */
  async element(ref: string | number | undefined, selector?: string): Promise<Locator> {
    if (ref === undefined || ref === "") {
      if (selector) return this.page.locator(selector).first();
      throw new ClawError("INVALID_ARGUMENTS", 'That needs "ref"', "Take a snapshot, and give one such as e12");
    }
    const [, frame, number] = /^\[?(?:@|ref=|aria-ref=)?(?:(f\d+)?e)?(\d+)\]?$/.exec(String(ref).trim()) ?? [];
    const found = this.page.locator(`aria-ref=${frame ?? ""}e${number}`);
    if (number && (await found.count().catch(() => 0)) > 0) return found;
    throw new ClawError("UNKNOWN_REF", `The page has no element ${ref} now`, "Take a new snapshot, and use its refs");
  }

  /** Has the next file chooser take these. */
  offer(files: Upload[] | string[]): void {
    if (this.#onChooser) this.page.off("filechooser", this.#onChooser);
    this.#onChooser = (chooser) => {
      chooser.setFiles(files).catch((error) => this.tell(`The upload failed: ${error.message}`));
    };
    this.page.once("filechooser", this.#onChooser);
  }

  /** An open dialog stops its page, so none is left open. Only what asks for nothing is accepted unbidden. */
  async #answer(dialog: Dialog): Promise<void> {
    const type = dialog.type();
    const { accept, promptText } = this.answer ?? { accept: type === "alert" || type === "beforeunload" };
    const hint = accept || this.answer ? "" : ' (to accept it, use the action "dialog" first, then repeat this)';
    this.answer = undefined;
    this.tell(`A dialog (${type}) was ${accept ? "accepted" : "dismissed"}${hint}: ${dialog.message()}`);
    await (accept ? dialog.accept(promptText ?? dialog.defaultValue()) : dialog.dismiss());
  }
}
