import { useSignal } from "@preact/signals";
import type { VNode } from "preact";
import { IconButton } from "../widgets/icon.tsx";
import { canvas, dismissed } from "./canvas.ts";
import { words } from "./words.ts";

export function CanvasPanel(): VNode | null {
  const reloads = useSignal(0);
  const shown = canvas.value;
  if (!shown || shown.url === dismissed.value) return null;
  return (
    <aside class="canvas" aria-label={words.title}>
      <header class="page-header">
        <h2>{words.heading(shown.path)}</h2>
        <IconButton icon="reload" label={words.reload} onClick={() => reloads.value++} />
        <IconButton icon="close" label={words.hide} onClick={() => (dismissed.value = shown.url)} />
      </header>
      {/* A new element each time, or each page shown would become a step of the Back button. */}
      <iframe
        key={`${reloads.value} ${shown.url}`}
        title={words.title}
        sandbox="allow-scripts allow-forms"
        src={shown.url}
      />
    </aside>
  );
}

/** Brings back a canvas that was put away. */
export function CanvasButton(): VNode | null {
  if (!canvas.value || canvas.value.url !== dismissed.value) return null;
  return (
    <IconButton class="canvas-button" icon="panel" label={words.show} onClick={() => (dismissed.value = undefined)} />
  );
}
