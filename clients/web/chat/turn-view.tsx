import type { VNode } from "preact";
import { link } from "../gateway/link.ts";
import { hrefOf } from "../shell/route.ts";
import { CopyButton } from "../widgets/copy-button.tsx";
import { Problem, Sentence } from "../widgets/form.tsx";
import { Icon } from "../widgets/icon.tsx";
import { Markdown } from "../widgets/markdown.tsx";
import { ApprovalCard } from "./approval-card.tsx";
import { approvals } from "./approvals.ts";
import { pathOf, shownName, splitMentions } from "./attached-files.ts";
import { imageAddress } from "./attachment.ts";
import type { Conversation } from "./conversation.ts";
import { ToolCard } from "./tool-card.tsx";
import { isActive, type Part, type Turn, textOf } from "./turn.ts";
import { words } from "./words.ts";

interface TurnProps {
  turn: Turn;
  conversation: Conversation;
  /** An earlier turn has not ended. */
  behindAnother: boolean;
}

/** Reads a signal, so Preact draws it again only when that or a prop changes: streaming leaves other turns alone. */
export function TurnView({ turn, conversation, behindAnother }: TurnProps): VNode {
  const asked = approvals.value.filter(({ runId }) => runId === turn.runId);
  const active = isActive(turn);
  const last = turn.parts.at(-1);
  const queued = turn.status === "queued" && behindAnother;
  const working = (active || (turn.status === "queued" && !queued)) && asked.length === 0;
  return (
    <article class="turn" aria-busy={working}>
      {turn.message.length > 0 && <OwnMessage turn={turn} waiting={queued || turn.status === "unsent"} />}
      {turn.status === "unsent" && (
        <p class="delivery">{link.value.kind === "online" ? words.chat.sending : words.chat.offline}</p>
      )}
      {queued && (
        <p class="delivery">
          <span>{words.chat.queued}</span>
          <button type="button" class="text-button" onClick={() => conversation.abort(turn.runId)}>
            {words.chat.cancel}
          </button>
        </p>
      )}
      {turn.parts.map((part, at) => (
        <PartView key={at} part={part} runActive={active} growing={active && part === last} />
      ))}
      {asked.map((approval) => (
        <ApprovalCard key={approval.id} approval={approval} />
      ))}
      {working && <div class="working" role="img" aria-label={words.chat.working} />}
      {turn.status === "refused" && (
        <p class="delivery">
          <button type="button" class="text-button" onClick={() => conversation.edit(turn)}>
            {words.chat.edit}
          </button>
        </p>
      )}
      {turn.status === "ended" && last?.kind === "text" && (
        <div class="turn-actions">
          <CopyButton text={last.text} label={words.chat.copyReply} />
        </div>
      )}
    </article>
  );
}

function OwnMessage({ turn: { message }, waiting }: { turn: Turn; waiting: boolean }): VNode {
  const { words: text, names } = splitMentions(textOf(message));
  return (
    <div class={waiting ? "own-message waiting" : "own-message"}>
      <span class="visually-hidden">{words.chat.you}</span>
      {message.map(
        (block, at) =>
          block.type === "image" && <img key={at} src={imageAddress(block)} alt={words.chat.attachedImage} />,
      )}
      {names.map((name) => (
        <a key={name} class="file-chip" href={hrefOf({ page: "files", item: pathOf(name) })}>
          <Icon name="file" />
          <bdi class="clipped">{shownName(name)}</bdi>
        </a>
      ))}
      {text && <p dir="auto">{text}</p>}
    </div>
  );
}

function PartView({ part, runActive, growing }: { part: Part; runActive: boolean; growing: boolean }): VNode {
  switch (part.kind) {
    case "tool":
      return <ToolCard call={part} runActive={runActive} />;
    case "text":
      return <Markdown text={part.text} growing={growing} />;
    case "thinking":
      return (
        <details class="thinking">
          <summary>
            {words.chat.thinking}
            <Icon name="chevron" />
          </summary>
          <p>{part.text}</p>
        </details>
      );
    case "notice":
      return (
        <p class="note">
          <Sentence text={part.text} />
        </p>
      );
    case "error":
      return <Problem text={part.text} />;
  }
}
