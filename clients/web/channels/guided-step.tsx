import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { encode } from "uqr";
import type { ChannelState } from "../../../sdk/protocol/channel.ts";
import { words } from "./words.ts";

/** The blank margin that a scanner needs, in modules. */
const QUIET_ZONE = 4;

/** Undefined for a text that no QR code can hold. */
function modulesOf(text: string): { size: number; path: string } | undefined {
  try {
    const { size, data } = encode(text, { border: QUIET_ZONE });
    const squares = data.flatMap((row, y) => row.map((isDark, x) => (isDark ? `M${x} ${y}h1v1h-1z` : "")));
    return { size, path: squares.join("") };
  } catch {
    return undefined;
  }
}

/** A channel gives only text, and the page draws the code, so no channel can put a picture of its own here. */
export function GuidedStep({ step: { instruction, qr, code } }: { step: NonNullable<ChannelState["step"]> }): VNode {
  const modules = useMemo(() => (qr ? modulesOf(qr) : undefined), [qr]);
  return (
    <div class="guided-step">
      {modules && (
        <svg viewBox={`0 0 ${modules.size} ${modules.size}`} role="img" aria-label={words.qr}>
          <path d={modules.path} />
        </svg>
      )}
      <div class="line-text">
        <p dir="auto">{instruction}</p>
        {code && <strong class="guided-code">{code}</strong>}
      </div>
    </div>
  );
}
