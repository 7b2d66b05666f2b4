import { skillHolder } from "../../host/skills/holder.ts";
import type { Services } from "../services.ts";

/** A node may let these run unasked, so only a skill that the owner trusts outside the sandbox can name one. */
export function skillBins({ home }: Services): { bins: string[] } {
  const trusted = home.skills.list().filter((skill) => skillHolder(home, skill).grant.abilities.includes("host"));
  return { bins: [...new Set(trusted.flatMap(({ requires }) => [...requires.bins, ...requires.anyBins]))].sort() };
}
