// Signal has no markup: styles travel beside the text, as ranges. The manifest's tags are named for them.
import type { Wording } from "claw/sdk";

const CHARACTERS: Record<string, string> = { "&amp;": "&", "&lt;": "<", "&gt;": ">" };

export function styled({ text, isPlain }: Wording): { message: string; textStyle: string[] } {
  if (isPlain) return { message: text, textStyle: [] };
  const open: { style: string; start: number }[] = [];
  const textStyle: string[] = [];
  let message = "";
  for (const piece of text.split(/(<[A-Z]+>|<\/>|&(?:amp|lt|gt);)/)) {
    const closed = piece === "</>" && open.pop();
    if (closed) textStyle.push(`${closed.start}:${message.length - closed.start}:${closed.style}`);
    else if (piece.startsWith("<")) open.push({ style: piece.slice(1, -1), start: message.length });
    else message += Object.hasOwn(CHARACTERS, piece) ? CHARACTERS[piece] : piece;
  }
  return { message, textStyle };
}
