import { type Signal, useSignal } from "@preact/signals";
import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Problem } from "../widgets/form.tsx";
import { IconButton } from "../widgets/icon.tsx";
import { Markdown } from "../widgets/markdown.tsx";
import { ApprovalCard } from "./approval-card.tsx";
import { approvals } from "./approvals.ts";
import { Composer } from "./composer.tsx";
import type { Conversation } from "./conversation.ts";
import { isActive } from "./turn.ts";
import { TurnView } from "./turn-view.tsx";
import { words } from "./words.ts";

const NEAR_END_PIXELS = 24;

export function ChatPage({ conversation }: { conversation: Conversation }): VNode {
  /** Whether the view keeps to the newest text, as it does until the reader scrolls up. */
  const following = useSignal(true);
  return (
    <>
      <Scroller following={following}>
        <Transcript conversation={conversation} />
      </Scroller>
      <Composer conversation={conversation} onSend={() => (following.value = true)} />
    </>
  );
}

function Scroller({ following, children }: { following: Signal<boolean>; children: VNode }): VNode {
  const viewport = useRef<HTMLDivElement>(null);
  const lastTop = useRef(0);
  useLayoutEffect(() => {
    const element = viewport.current;
    if (!element) return;
    const observer = new ResizeObserver(() => {
      if (following.value) element.scrollTop = element.scrollHeight;
      else onScroll();
    });
    for (const box of [element, ...element.children]) observer.observe(box);
    return () => observer.disconnect();
  }, [following.value]);

  const onScroll = (): void => {
    const { scrollTop, scrollHeight, clientHeight } = viewport.current as HTMLDivElement;
    if (scrollHeight - scrollTop - clientHeight < NEAR_END_PIXELS) following.value = true;
    else if (scrollTop < lastTop.current) following.value = false;
    lastTop.current = scrollTop;
  };
  /** What the reader unfolds must stay where it is. */
  const onClick = ({ target }: MouseEvent): void => {
    if ((target as Element).closest("details:not([open])")) following.value = false;
  };
  return (
    <div class="scroller">
      <div
        ref={viewport}
        class="viewport"
        role="log"
        aria-label={words.chat.transcript}
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
        tabIndex={0}
        onScroll={onScroll}
        onClickCapture={onClick}
      >
        {children}
      </div>
      {!following.value && (
        <IconButton class="to-latest" icon="down" label={words.chat.latest} onClick={() => (following.value = true)} />
      )}
    </div>
  );
}

function Transcript({ conversation }: { conversation: Conversation }): VNode {
  const turns = conversation.turns.value;
  const firstOpen = turns.findIndex((turn) => isActive(turn) || turn.status === "queued");
  // A question from another chat, or from no chat, would otherwise expire unseen.
  const askedElsewhere = approvals.value.filter(({ runId }) => !turns.some((turn) => turn.runId === runId));
  return (
    <div class="transcript column">
      {conversation.hasEarlier.value && (
        <button type="button" class="button earlier" onClick={() => conversation.loadEarlier()}>
          {words.chat.earlier}
        </button>
      )}
      {conversation.loaded.value && turns.length === 0 && (
        <div class="empty">
          <img src="icon.svg" alt="" width="48" height="48" />
          <h2>{words.chat.emptyTitle}</h2>
          <Markdown text={words.chat.emptyHint} />
        </div>
      )}
      {turns.map((turn, at) => (
        <TurnView
          key={turn.runId}
          turn={turn}
          conversation={conversation}
          behindAnother={at > firstOpen && firstOpen >= 0}
        />
      ))}
      {askedElsewhere.map((approval) => (
        <ApprovalCard key={approval.id} approval={approval} />
      ))}
      {conversation.loadProblem.value && (
        <div class="row">
          <Problem text={conversation.loadProblem.value} />
          <button type="button" class="button" onClick={() => conversation.resume()}>
            {words.chat.tryAgain}
          </button>
        </div>
      )}
    </div>
  );
}
