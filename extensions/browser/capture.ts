// Pictures and PDFs of a page, saved in the workspace so that a reply can send them.
import type { Arguments } from "./arguments.ts";
import { saveFile } from "./files.ts";
import type { Outcome, Step } from "./step.ts";

/** Anthropic's API, the strictest, takes images of up to 8,000 pixels a side and 5 MB in base64. */
const MAX_PIXELS = 8000;
const MAX_IMAGE_BYTES = 3_700_000;

async function saved(kind: string, ending: string, bytes: Buffer, { call }: Step, wanted?: string): Promise<Outcome> {
  const path = await saveFile(wanted || `browser/${kind}-${crypto.randomUUID().slice(0, 8)}.${ending}`, [bytes], call);
  return { said: `To send it, put this line in your reply:\nMEDIA:${path}`, details: { path } };
}

export async function screenshot(args: Arguments, step: Step): Promise<Outcome> {
  const { tab, timeout } = step;
  const selector = args.element || args.selector;
  const element = args.ref || selector ? await tab.element(args.ref, selector) : undefined;
  const box = await element?.boundingBox({ timeout });
  const fits = Math.max(box?.width ?? 0, box?.height ?? 0) <= MAX_PIXELS;
  const take = (type: "png" | "jpeg", quality?: number): Promise<Buffer> => {
    const options = { type, quality, timeout, scale: "css" } as const;
    const clip = { x: 0, y: 0, width: MAX_PIXELS, height: MAX_PIXELS };
    if (element && fits) return element.screenshot(options);
    return tab.page.screenshot({ ...options, clip, fullPage: args.fullPage || !fits });
  };
  const type = args.type ?? (/\.jpe?g$/i.test(args.path ?? "") ? "jpeg" : "png");
  const bytes = await take(type);
  const outcome = await saved("screenshot", type === "png" ? type : "jpg", bytes, step, args.path);
  const shown = bytes.length > MAX_IMAGE_BYTES ? await take("jpeg", 50) : bytes;
  if (shown.length > MAX_IMAGE_BYTES) return { ...outcome, said: `It is too large to show you. ${outcome.said}` };
  const mimeType = shown === bytes && type === "png" ? "image/png" : "image/jpeg";
  return { ...outcome, image: { type: "image", mimeType, data: shown.toString("base64") } };
}

export async function pdf(args: Arguments, step: Step): Promise<Outcome> {
  return saved("page", "pdf", await step.tab.page.pdf({ printBackground: true }), step, args.path);
}
