// What a download says, by its type.
import { TextDecoder } from "@exodus/bytes/encoding.js";
import { ClawError, describeError } from "claw/sdk";
import sniffEncoding from "html-encoding-sniffer";
import type { Download } from "./download.ts";
import { type Extracted, extractPage, type PageOptions } from "./html.ts";

const HTML = /^(text\/html|application\/xhtml\+xml|)$/;
const TEXT = /^text\/|[/+](json|xml|yaml|x-ndjson|javascript)$/;
const MAX_PDF_PAGES = 500;
const MAX_PDF_CHARS = 2_000_000;

const isPdf = ({ type, bytes }: Download): boolean =>
  type === "application/pdf" || String.fromCharCode(...bytes.subarray(0, 5)) === "%PDF-";

async function readPdf({ bytes, isCut, url }: Download): Promise<Extracted> {
  if (isCut)
    throw new ClawError("TOO_LARGE", `The PDF is over ${bytes.length} bytes`, "See tools.web.fetch.maxResponseBytes");
  const { getDocumentProxy } = await import("unpdf");
  const pdf = await getDocumentProxy(bytes.slice(), { verbosity: 0 }).catch((error) => {
    throw new ClawError("NOT_A_PDF", `The PDF at ${url} is locked or damaged: ${describeError(error)}`);
  });
  try {
    let [text, number, hasWords] = ["", 0, false];
    while (number < Math.min(pdf.numPages, MAX_PDF_PAGES) && text.length < MAX_PDF_CHARS) {
      const { items } = await (await pdf.getPage(++number)).getTextContent();
      const words = items
        .map((item) => ("str" in item ? item.str + (item.hasEOL ? "\n" : "") : ""))
        .join("")
        .trim();
      hasWords ||= words !== "";
      text += `[Page ${number}]\n${words}\n\n`;
      // Other calls get their turn, and a long document is not taken for a stall.
      await new Promise((resolve) => setTimeout(resolve));
    }
    if (!hasWords) return { text: "This PDF holds no text. If it is a scan, the pdf tool can read it." };
    return {
      text: number < pdf.numPages ? `${text}[${pdf.numPages - number} more pages are left out.]` : text.trimEnd(),
    };
  } catch (error) {
    throw new ClawError("NOT_A_PDF", `The PDF at ${url} is damaged, or unpacks to too much: ${describeError(error)}`);
  } finally {
    await pdf.loadingTask.destroy();
  }
}

export async function extract(download: Download, options: PageOptions): Promise<Extracted> {
  const { type, bytes, charset, url } = download;
  if (isPdf(download)) return readPdf(download);
  const isHtml = HTML.test(type);
  if (!isHtml && !TEXT.test(type)) {
    const remedy = type.startsWith("image/") ? "Look at it with the image tool" : "Download it with a command";
    throw new ClawError("NOT_TEXT", `${url} is ${type}, which is not text`, remedy);
  }
  const encoding = sniffEncoding(bytes, {
    xml: type !== "text/html" && type !== "",
    transportLayerEncodingLabel: charset,
    defaultEncoding: "UTF-8",
  });
  const text = new TextDecoder(encoding).decode(bytes);
  return isHtml ? extractPage(text, url, options) : { text };
}
