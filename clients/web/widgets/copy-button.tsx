import { useSignal } from "@preact/signals";
import type { VNode } from "preact";
import { IconButton } from "./icon.tsx";
import { words } from "./words.ts";

/** By the copy event, because `navigator.clipboard` is absent on plain-HTTP addresses. */
function copyText(text: string): boolean {
  const fill = (event: ClipboardEvent): void => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", fill);
  const copied = document.execCommand("copy");
  document.removeEventListener("copy", fill);
  return copied;
}

export function CopyButton({ text, label = words.copy }: { text: string; label?: string }): VNode {
  const copied = useSignal(false);
  const copy = async (): Promise<void> => {
    if (isSecureContext) await navigator.clipboard.writeText(text);
    else if (!copyText(text)) return;
    copied.value = true;
    setTimeout(() => (copied.value = false), 2000);
  };
  return (
    <IconButton icon={copied.value ? "check" : "copy"} label={copied.value ? words.copied : label} onClick={copy} />
  );
}
