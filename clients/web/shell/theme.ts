import { effect, signal } from "@preact/signals";
import { recall, remember } from "../storage.ts";

const THEMES = ["system", "light", "dark"] as const;
export type Theme = (typeof THEMES)[number];

export const theme = signal<Theme>(THEMES.find((each) => each === recall("localStorage", "theme")) ?? "system");

export function nextTheme(): void {
  theme.value = THEMES[(THEMES.indexOf(theme.value) + 1) % THEMES.length] ?? "system";
  remember("localStorage", "theme", theme.value);
}

export function watchTheme(): void {
  effect(() => {
    document.documentElement.dataset.theme = theme.value;
  });
}
