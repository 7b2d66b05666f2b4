import type { Services } from "../services.ts";

/** A node may let these run unasked, so a third party's skill must not be able to name one. */
export function skillBins({ home }: Services): { bins: string[] } {
  const bundled = home.skills.list().filter(({ source }) => source === "bundled");
  return { bins: [...new Set(bundled.flatMap(({ requires }) => [...requires.bins, ...requires.anyBins]))].sort() };
}
