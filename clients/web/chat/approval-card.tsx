import { useSignal } from "@preact/signals";
import type { VNode } from "preact";
import { describeError } from "../../../sdk/protocol/error.ts";
import { locale } from "../language.ts";
import { hrefOf } from "../shell/route.ts";
import { Problem } from "../widgets/form.tsx";
import { Icon } from "../widgets/icon.tsx";
import { type Approval, DECISIONS, type Decision, resolveApproval } from "./approvals.ts";
import { currentSessionKey } from "./sessions.ts";
import { words } from "./words.ts";

/** The summary may be a plugin's own words, so it is plain text, set apart from what claw says. */
export function ApprovalCard({ approval }: { approval: Approval }): VNode {
  const problem = useSignal<string | undefined>(undefined);
  const { id, principal, summary, shown, canAlways, canConversation, sessionKey, expiresAt } = approval;
  const isOffered = {
    "allow-once": true,
    "allow-conversation": canConversation,
    "allow-always": canAlways,
    deny: true,
  };
  const answer = (decision: Decision): void => {
    // The card goes, and would take the keyboard's place with it.
    const keepFocus = (): void => document.querySelector<HTMLElement>(".viewport")?.focus({ preventScroll: true });
    resolveApproval(id, decision).then(keepFocus, (error) => (problem.value = describeError(error)));
  };
  const deadline = new Date(expiresAt).toLocaleString(locale(), {
    weekday: "short",
    hour: "numeric",
    minute: "2-digit",
  });
  return (
    <section class="approval" aria-label={words.approval.title}>
      <h2>
        <Icon name="shield" />
        {words.approval.title}
      </h2>
      <blockquote>{summary}</blockquote>
      {shown && (
        <>
          <strong>{shown.where}</strong>
          {shown.env.length > 0 && <pre>{shown.env.join("\n")}</pre>}
          <pre class="command">{shown.command}</pre>
        </>
      )}
      <small>{words.approval.asked(principal, deadline)}</small>
      <Problem text={problem.value} />
      <div class="row">
        {DECISIONS.filter((decision) => isOffered[decision]).map((decision, at) => (
          <button
            key={decision}
            type="button"
            class={at === 0 ? "button primary" : "button"}
            onClick={() => answer(decision)}
          >
            {words.approval[decision]}
          </button>
        ))}
        {sessionKey && sessionKey !== currentSessionKey() && (
          <a href={hrefOf({ page: "chat", session: sessionKey })}>{words.approval.openChat}</a>
        )}
      </div>
    </section>
  );
}
