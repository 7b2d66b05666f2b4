import { useSignal } from "@preact/signals";
import type { VNode } from "preact";
import type { Sender } from "../../../core/policy/senders.ts";
import type { AccountRow } from "../../admin/channels.ts";
import { useAction } from "../gateway/asking.ts";
import { request } from "../gateway/link.ts";
import { Button } from "../widgets/controls.tsx";
import { ConfirmButton } from "../widgets/dialog.tsx";
import { Problem } from "../widgets/form.tsx";
import { Icon } from "../widgets/icon.tsx";
import { Badge, Monogram, Notes, type Tone } from "../widgets/page.tsx";
import { fromNow } from "../widgets/time.tsx";
import { GuidedStep } from "./guided-step.tsx";
import { words } from "./words.ts";

const TONES: Record<AccountRow["state"], Tone> = {
  connected: "good",
  connecting: "caution",
  error: "bad",
  stopped: "plain",
};

function adviceFor({ missing, state, hasOwner, ownerGrant, senders, waiting, dead }: AccountRow): string[] {
  const isPairing = senders.some(({ role }) => role === "pending");
  const lines = [
    missing.length > 0 && words.lacks(missing),
    waiting > 0 && words.waiting(waiting),
    dead > 0 && words.dead(dead),
    state === "connected" && !hasOwner && !isPairing && words.noOwner,
    ownerGrant && words.ownerGrant(ownerGrant),
    isPairing && words.compare,
  ];
  return lines.filter((line) => typeof line === "string");
}

export function AccountCard({ account, onChange }: { account: AccountRow; onChange(): Promise<void> }): VNode {
  const { channel, accountId, label, state, detail, step, since, lastInboundAt, senders } = account;
  const action = useAction();
  const knownAs = useSignal<string | undefined>(undefined);
  const warnings = useSignal<string[]>([]);
  const title = accountId === "default" ? label : `${label} (${accountId})`;
  const change = async (method: string, params: object = {}): Promise<void> => {
    const done = request<{ warnings: string[] }>(method, { channel, accountId, ...params });
    warnings.value = (await done.finally(onChange)).warnings;
  };
  const test = async (): Promise<void> => {
    knownAs.value = undefined;
    knownAs.value = (await request<{ name: string }>("channels.check", { channel, accountId })).name;
  };
  const facts = [
    state !== "error" && detail,
    since && `${words.since} ${fromNow(since)}`,
    lastInboundAt && `${words.lastMessage} ${fromNow(lastInboundAt)}`,
  ];
  return (
    <section class="box account" aria-label={title} data-channel={channel}>
      <header class="line wrapping">
        <Monogram name={label} />
        <div class="line-text">
          <div class="row">
            <h2>{title}</h2>
            <Badge tone={TONES[state]}>{step ? words.awaitsYou : words.states[state]}</Badge>
          </div>
          <small>{facts.filter(Boolean).join(" · ")}</small>
        </div>
        <div class="row">
          {!step && (
            <Button
              isSmall
              isBusy={action.isBusy}
              label={words.labelled(words.test, title)}
              onClick={() => action.run(test)}
            >
              {words.test}
            </Button>
          )}
          <ConfirmButton
            text={words.remove}
            label={words.labelled(words.remove, title)}
            consequence={words.removing}
            onConfirm={() => change("channels.remove")}
          />
        </div>
      </header>
      <div class="account-notes">
        <Problem text={action.problem ?? (state === "error" ? detail : undefined)} />
        {knownAs.value !== undefined && (
          <p class="success" role="status">
            <Icon name="check" />
            {words.works(knownAs.value)}
          </p>
        )}
        {step && <GuidedStep step={step} />}
        <Notes lines={[...adviceFor(account), ...warnings.value]} />
      </div>
      {senders.length > 0 && (
        <ul class="lines senders" aria-label={words.people}>
          {senders.map((sender) => (
            <SenderLine key={sender.sender} sender={sender} change={change} />
          ))}
        </ul>
      )}
    </section>
  );
}

function SenderLine({
  sender,
  change,
}: {
  sender: Sender;
  change(method: string, params: object): Promise<void>;
}): VNode {
  const action = useAction();
  const { sender: id, name, role, code, createdAt } = sender;
  const approve = (owner: boolean): Promise<void> => change("pairing.approve", { code: code ?? id, owner });
  const removal = role === "pending" ? words.decline : words.revoke;
  return (
    <li class="line wrapping">
      <div class="line-text">
        <div class="row">
          <bdi class="clipped">{name ?? id}</bdi>
          <Badge tone={role === "pending" ? "caution" : "plain"}>{words.roles[role]}</Badge>
        </div>
        <small>{[id, code && words.code(code), fromNow(createdAt)].filter(Boolean).join(" · ")}</small>
        <Problem text={action.problem} />
      </div>
      <div class="row">
        {role !== "owner" && (
          <ConfirmButton
            text={words.asOwner}
            label={`${words.asOwner}: ${code ?? id}`}
            consequence={words.ownerWarning}
            onConfirm={() => approve(true)}
          />
        )}
        {role === "pending" && (
          <Button
            isSmall
            isBusy={action.isBusy}
            label={`${words.asGuest}: ${code}`}
            onClick={() => action.run(() => approve(false))}
          >
            {words.asGuest}
          </Button>
        )}
        <Button
          isSmall
          look="danger"
          isBusy={action.isBusy}
          label={`${removal}: ${id}`}
          onClick={() => action.run(() => change("pairing.revoke", { sender: id }))}
        >
          {removal}
        </Button>
      </div>
    </li>
  );
}
