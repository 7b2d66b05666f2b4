// The page's language. Each folder keeps its own words in a `words.ts`, in every language.
import { effect, signal } from "@preact/signals";
import { recall, remember } from "./storage.ts";

export type Language = "en" | "zh";

function firstLanguage(): Language {
  const chosen = recall<string>("localStorage", "language");
  const known = [chosen, ...navigator.languages].find((tag) => /^(en|zh)\b/.test(tag ?? ""));
  return known?.startsWith("zh") ? "zh" : "en";
}

export const language = signal<Language>(firstLanguage());

export function chooseLanguage(chosen: Language): void {
  language.value = chosen;
  remember("localStorage", "language", chosen);
}

/** For dates and numbers: the browser's own variety of the language, such as en-GB, where it has one. */
export function locale(): string {
  return navigator.languages.find((tag) => tag.startsWith(language.value)) ?? language.value;
}

/**
 * Words that follow the language, so that whatever reads them is drawn again when it changes. English gives the shape,
 * and a word that another language lacks is a type error.
 */
export function translated<Words extends object>(all: { en: Words; zh: NoInfer<Words> }): Words {
  return new Proxy(all.en, { get: (_, key) => all[language.value][key as keyof Words] });
}

/** For English, where a noun follows its number. */
export const counted = (count: number, noun: string): string =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export function watchLanguage(): void {
  effect(() => {
    document.documentElement.lang = language.value === "zh" ? "zh-Hans" : "en";
  });
}
