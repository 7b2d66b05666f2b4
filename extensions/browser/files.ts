// Uploads and downloads. The workspace is not mounted here, so the core checks every path.
import { createReadStream, statSync } from "node:fs";
import { basename, extname } from "node:path";
import { type Call, ClawError, describeError, MAX_FILE_TRANSFER_BYTES, pause } from "claw/sdk";
import { lookup } from "mime-types";
import type { Download } from "playwright-core";
import { type Arguments, required } from "./arguments.ts";
import { within } from "./deadline.ts";
import type { Outcome, Step } from "./step.ts";
import type { Upload } from "./tab.ts";
import { sizeOf, UploadCopies } from "./upload-copies.ts";

/** Playwright's own limit. */
const MAX_UPLOAD_BYTES = 50 * 2 ** 20;
/** A page is handed bytes as base64, and takes over twenty times their size to decode that. */
const HANDED_BYTES = 8 * 2 ** 20;
const MAX_DOWNLOAD_BYTES = 200 * 2 ** 20;
const PIECE_BYTES = 4 * 2 ** 20;
/** How long a call that did not ask for a download waits for its end. */
const PATIENCE_MS = 5000;

/** Gives the file's absolute path. */
export async function saveFile(
  path: string,
  pieces: Iterable<Uint8Array> | AsyncIterable<Uint8Array>,
  { workspace }: Call,
): Promise<string> {
  await workspace.write(path, "");
  for await (const piece of pieces) {
    for (let at = 0; at < piece.length; at += PIECE_BYTES)
      await workspace.append(path, piece.subarray(at, at + PIECE_BYTES));
  }
  return (await workspace.stat(path))?.path ?? path;
}

async function readUploads(paths: string[], { workspace }: Call): Promise<Upload[]> {
  const files: Upload[] = [];
  let total = 0;
  for (const path of paths) {
    const { size } = (await workspace.stat(path)) ?? {};
    if (size === undefined) throw new ClawError("NOT_FOUND", `The workspace has no file ${path}`);
    total += size;
    if (total >= MAX_UPLOAD_BYTES) throw new ClawError("TOO_LARGE", "One upload takes less than 50 MiB");
    const pieces: Uint8Array[] = [];
    for (let offset = 0; offset === 0 || offset < size; offset += MAX_FILE_TRANSFER_BYTES)
      pieces.push(await workspace.read(path, { offset, length: MAX_FILE_TRANSFER_BYTES }));
    const mimeType = lookup(path) || "application/octet-stream";
    files.push({ name: basename(path), mimeType, buffer: Buffer.concat(pieces) });
  }
  return files;
}

const copies = new UploadCopies();

/** Large ones become files, which Chromium reads when the form is sent. The owner's own browser could not see them. */
async function fitted(uploads: Upload[], { browser, tab }: Step): Promise<Upload[] | string[]> {
  if (browser.isAttached || sizeOf(uploads) <= HANDED_BYTES) return uploads;
  const { paths, remove } = await copies.add(uploads);
  tab.page.once("close", remove);
  return paths;
}

export async function upload(args: Arguments, step: Step): Promise<Outcome> {
  const { tab, call, timeout } = step;
  const uploads = await readUploads(args.paths ?? [required(args.path, "paths")], call);
  const files = await fitted(uploads, step);
  const selector = args.element || args.selector;
  if (args.inputRef || selector) {
    await (await tab.element(args.inputRef, selector)).setInputFiles(files, { timeout });
  } else if (args.ref) {
    const button = await tab.element(args.ref);
    const [chooser] = await Promise.all([tab.page.waitForEvent("filechooser", { timeout }), button.click({ timeout })]);
    await chooser.setFiles(files, { timeout });
  } else {
    tab.offer(files);
    return { said: "The next file chooser on this tab will take the files. Now click what opens it" };
  }
  return { said: `Chosen: ${uploads.map(({ name }) => name).join(", ")}` };
}

/** The site chooses the name, so it leads to no other folder, hides no file and is no text for a shell. */
export function safeName(suggested: string): string {
  const name = suggested.replace(/[^\p{L}\p{N}_.-]+/gu, "_").replace(/^[._-]+/, "");
  const cut =
    [...name]
      .slice(-50)
      .join("")
      .replace(/^[._-]+/, "") || "download";
  // With such a file in it, the folder would count as a skill.
  return /^skills?\.md$/i.test(cut) ? `${cut}.txt` : cut;
}

async function freePath(name: string, { workspace }: Call): Promise<string> {
  if (!(await workspace.stat(`downloads/${name}`))) return `downloads/${name}`;
  return `downloads/${basename(name, extname(name))}-${crypto.randomUUID().slice(0, 8)}${extname(name)}`;
}

/** Undefined while it is still arriving. */
async function keepDownload(download: Download, ms: number, step: Step, wanted?: string): Promise<string | undefined> {
  const { tab, call } = step;
  const failure = await within(ms, download.failure(), (): string | null | undefined => undefined);
  if (failure === undefined) return undefined;
  const at = tab.downloads.indexOf(download);
  if (at >= 0) tab.downloads.splice(at, 1);
  if (failure) throw new ClawError("DOWNLOAD_FAILED", `The download failed: ${failure}`);
  try {
    const file = await download.path();
    if (statSync(file).size > MAX_DOWNLOAD_BYTES) throw new ClawError("TOO_LARGE", "A download may have 200 MiB");
    const path = wanted || (await freePath(safeName(download.suggestedFilename()), call));
    return await saveFile(path, createReadStream(file, { highWaterMark: PIECE_BYTES }), call);
  } finally {
    await download.delete();
  }
}

/** Saves what a page began to download by itself or for a click. */
export async function collectDownloads(step: Step): Promise<void> {
  const { tab } = step;
  const until = performance.now() + PATIENCE_MS;
  tab.justSaved = undefined;
  for (const download of [...tab.downloads]) {
    try {
      tab.justSaved = await keepDownload(download, Math.max(until - performance.now(), 100), step);
      const arriving = `${safeName(download.suggestedFilename())} is still arriving: use the action "waitfordownload"`;
      tab.tell(tab.justSaved ? `Downloaded to ${tab.justSaved}` : arriving);
    } catch (error) {
      tab.tell(describeError(error));
    }
  }
}

export async function download(args: Arguments, step: Step): Promise<Outcome> {
  const { browser, tab, call, timeout } = step;
  if (browser.isAttached) throw new ClawError("UNSUPPORTED", "The owner's own browser keeps its downloads to itself");
  const until = performance.now() + timeout;
  if (args.action === "download") await (await tab.element(args.ref, args.selector)).click({ timeout });
  else if (tab.justSaved && tab.downloads.length === 0) {
    if (args.path) await call.workspace.copy(tab.justSaved, args.path);
    const path = args.path || tab.justSaved;
    return { outside: `Downloaded to ${path}`, details: { path } };
  }
  while (tab.downloads.length === 0 && performance.now() < until && !call.signal.aborted) await pause(50, call.signal);
  const [first] = tab.downloads;
  const path = first && (await keepDownload(first, Math.max(until - performance.now(), 100), step, args.path));
  if (path) return { outside: `Downloaded to ${path}`, details: { path } };
  const message = `No download ${first ? "ended" : "began"} within ${timeout} ms`;
  throw new ClawError("BROWSER_TIMEOUT", message, 'To wait on, use the action "waitfordownload"');
}
