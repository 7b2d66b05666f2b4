// The line that `/usage` puts under each reply. It is sent, and never recorded, so the model does not see it.
import type { Usage } from "../../../sdk/protocol/conversation.ts";
import type { Sessions } from "../../context/sessions.ts";
import type { Home } from "../../host/home.ts";
import type { UsageFooter } from "../../state/config/spending-schema.ts";
import { type ModelChoice, pricesOf } from "../model-choice.ts";
import type { Run } from "../run.ts";
import { dollars, grouped } from "./caps.ts";
import { costOf, sumOf } from "./ledger.ts";

interface FooterServices {
  home: Home;
  sessions: Sessions;
}

export function footerFor(
  { sessionKey, options }: Pick<Run, "sessionKey" | "options">,
  services: FooterServices,
): UsageFooter {
  const configured = services.home.config.current().config.messages.responseUsage;
  const byChannel = typeof configured === "object" ? configured : { default: configured };
  const channel = options.origin?.channel ?? "webchat";
  const mode = services.sessions.settingsOf(sessionKey).usage ?? byChannel[channel] ?? byChannel.default;
  return mode === "on" ? "tokens" : (mode ?? "off");
}

/** Only the owner's own messages get one. A silence stays a silence. */
export function withUsageFooter(
  text: string,
  { run, choice, usage }: { run: Run; choice: ModelChoice; usage: Usage },
  services: FooterServices,
): string {
  const mode = text && run.sender === "owner" ? footerFor(run, services) : "off";
  if (mode === "off") return text;
  const { input, output, cacheRead, cacheWrite } = usage;
  const counts = `Usage: ${grouped(input + cacheRead + cacheWrite)} in / ${grouped(output)} out`;
  if (mode === "tokens") return `${text}\n\n${counts}`;
  const cost = costOf(usage, pricesOf(choice));
  const more = [`${grouped(cacheRead)} cached`, cost ? dollars(sumOf(cost)) : "price unknown", choice.ref];
  return `${text}\n\n${[counts, ...more, `session \`${run.sessionKey}\``].join(" · ")}`;
}
