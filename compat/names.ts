// OpenClaw takes nearly any name and text, and a manifest does not.

export const WORD = /^[a-z][a-z0-9_-]{0,31}$/;

export const cut = (text: unknown, length: number): string => (typeof text === "string" ? text.slice(0, length) : "");

/** Without what JSON cannot carry, such as TypeBox's symbols. */
export const asJson = <T>(value: T): T => (value === undefined ? value : JSON.parse(JSON.stringify(value)));

export function wordFor(name: string): string {
  const word = name.toLowerCase().replace(/[^a-z0-9_-]+/g, "-");
  return word.replace(/^[^a-z]+/, "").slice(0, 32) || "main";
}
