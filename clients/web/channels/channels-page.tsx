import { useSignal } from "@preact/signals";
import type { TargetedSubmitEvent, VNode } from "preact";
import { useId } from "preact/hooks";
import type { ChannelOffer, ChannelsReport } from "../../admin/channels.ts";
import { useAction, useQuery } from "../gateway/asking.ts";
import { request } from "../gateway/link.ts";
import { ReviewDialog } from "../registry/review-dialog.tsx";
import { titleOf } from "../settings/controls.ts";
import { Button } from "../widgets/controls.tsx";
import { Dialog } from "../widgets/dialog.tsx";
import { Field, Problem } from "../widgets/form.tsx";
import { Icon } from "../widgets/icon.tsx";
import { Empty, Loaded, Monogram, Page, Section } from "../widgets/page.tsx";
import { AccountCard } from "./account-card.tsx";
import { words } from "./words.ts";

/** Often, since somebody may be waiting with a code, and a QR code is soon replaced. */
const REFRESH_MS = 2000;

export function ChannelsPage(): VNode {
  const query = useQuery<ChannelsReport>("channels.list", {}, REFRESH_MS);
  const adding = useSignal<ChannelOffer | undefined>(undefined);
  const close = (): void => {
    adding.value = undefined;
  };
  const offer = adding.value;
  return (
    <Page intro={words.intro}>
      <Loaded query={query}>
        {({ accounts, offers }) => (
          <>
            {accounts.length === 0 && <Empty icon="chat" title={words.empty} hint={words.emptyHint} />}
            {accounts.map((account) => (
              <AccountCard key={`${account.channel} ${account.accountId}`} account={account} onChange={query.reload} />
            ))}
            <Section title={words.add}>
              <ul class="listings">
                {offers.map((offer) => (
                  <li key={offer.id} class="box listing-head">
                    <Monogram name={offer.label} />
                    <OfferName label={offer.label} />
                    <Button
                      isSmall
                      label={words.labelled(words.connect, offer.label)}
                      onClick={() => (adding.value = offer)}
                    >
                      {words.connect}
                    </Button>
                  </li>
                ))}
              </ul>
            </Section>
          </>
        )}
      </Loaded>
      {offer?.spec && (
        <ReviewDialog
          wanted={{ kind: "plugin", spec: offer.spec }}
          onInstalled={() => (adding.value = { ...offer, spec: undefined })}
          onClose={() => adding.value?.spec && close()}
        />
      )}
      {offer && !offer.spec && <AddDialog offer={offer} onAdded={query.reload} onClose={close} />}
    </Page>
  );
}

/** What a long label says after its name goes below it. */
function OfferName({ label }: { label: string }): VNode {
  const [name, ...rest] = label.split(/, | (?=\()/);
  return (
    <span class="line-text">
      <strong>{name}</strong>
      <small class="clipped" title={label}>
        {rest.join(", ")}
      </small>
    </span>
  );
}

/** Nothing is chosen at first, since a wrong guess can have the agent answer the owner's contacts. */
function YesOrNo({ name, hint }: { name: string; hint: string }): VNode {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{titleOf(name)}</label>
      <select id={id} name={name} aria-describedby={`${id}-hint`} required>
        <option value="">{words.choose}</option>
        <option value="true">{words.yes}</option>
        <option value="false">{words.no}</option>
      </select>
      <small id={`${id}-hint`}>{hint}</small>
    </div>
  );
}

/** The form is made from the channel's manifest, so the page knows no service. */
function AddDialog({
  offer,
  onAdded,
  onClose,
}: {
  offer: ChannelOffer;
  onAdded(): Promise<void>;
  onClose(): void;
}): VNode {
  const action = useAction();
  const { id, label, settings = [], problem } = offer;
  const submit = (event: TargetedSubmitEvent<HTMLFormElement>): void => {
    event.preventDefault();
    const form = new FormData(event.currentTarget);
    const typed = (name: string): string => String(form.get(name) ?? "").trim();
    const values = Object.fromEntries(settings.flatMap(({ key }) => (typed(key) ? [[key, typed(key)]] : [])));
    void action.run(async () => {
      await request("channels.add", { channel: id, accountId: typed("account-id") || undefined, values });
      await onAdded();
      onClose();
      // The new account is above the list, and may have a code to scan.
      requestAnimationFrame(() => document.querySelector(`[data-channel="${CSS.escape(id)}"]`)?.scrollIntoView());
    });
  };
  const fields = (comeFirst: boolean): VNode[] =>
    settings
      .filter(({ required, asked }) => Boolean(required || asked) === comeFirst)
      .map(({ key, description, secrets, asked }) =>
        asked && description.startsWith("true if ") ? (
          <YesOrNo key={key} name={key} hint={description} />
        ) : (
          <Field
            key={key}
            label={titleOf(key)}
            name={key}
            hint={description}
            type={secrets && "password"}
            autocomplete={secrets && "new-password"}
          />
        ),
      );
  return (
    <Dialog title={words.labelled(words.connect, label)} onClose={onClose}>
      <form class="stack" onSubmit={submit}>
        {fields(true)}
        <details class="fold quiet">
          <summary>
            {words.optional}
            <Icon name="chevron" />
          </summary>
          <div class="stack">
            {fields(false)}
            <Field label={words.account} name="account-id" hint={words.accountHint} />
          </div>
        </details>
        <Problem text={action.problem ?? problem} />
        <footer>
          <Button onClick={onClose}>{words.cancel}</Button>
          <Button look="primary" isBusy={action.isBusy}>
            {action.isBusy ? words.checking : words.connect}
          </Button>
        </footer>
      </form>
    </Dialog>
  );
}
