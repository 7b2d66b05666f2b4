import { useSignal } from "@preact/signals";
import type { TargetedSubmitEvent, VNode } from "preact";
import { describeError } from "../../../sdk/protocol/error.ts";
import { request } from "../gateway/link.ts";
import { go, hrefOf, route } from "../shell/route.ts";
import { Field, Problem, Sentence } from "../widgets/form.tsx";
import { Icon } from "../widgets/icon.tsx";
import { loadSetupStatus, type SetupStatus, setupStatus } from "./status.ts";
import { words } from "./words.ts";

/** That problem's remedy is to open this very page. */
const NOTHING_SET_UP = /^No model is set up/;
const SOURCES = ["hosted", "local"] as const;
type Source = (typeof SOURCES)[number];

interface Checked {
  provider: string;
  models: string[];
  suggested?: string;
}

export function SetupPage(): VNode {
  const source = useSignal<Source>("hosted");
  const status = setupStatus.value as SetupStatus;
  return (
    <div class="centred">
      <section class="card">
        <h2>{status.ready ? words.changeTitle : words.title}</h2>
        <p class="muted">{status.ready && status.model ? words.current(status.model) : words.intro}</p>
        {status.problem && !NOTHING_SET_UP.test(status.problem) && (
          <p class="note">
            <Sentence text={status.problem} />
          </p>
        )}
        <div class="segmented" role="radiogroup" aria-label={words.source}>
          {SOURCES.map((choice) => (
            <label key={choice}>
              <input
                type="radio"
                name="source"
                checked={source.value === choice}
                onInput={() => (source.value = choice)}
              />
              {words[choice]}
            </label>
          ))}
        </div>
        <ServiceForm key={source.value} source={source.value} status={status} />
      </section>
    </div>
  );
}

/** The first submit checks the service, and the second saves the chosen model. An edit in between starts over. */
function ServiceForm({ source, status }: { source: Source; status: SetupStatus }): VNode {
  const checked = useSignal<Checked | undefined>(undefined);
  const problem = useSignal<string | undefined>(undefined);
  const busy = useSignal(false);

  const submit = async (event: TargetedSubmitEvent<HTMLFormElement>): Promise<void> => {
    event.preventDefault();
    if (busy.value) return;
    const typed = [...new FormData(event.currentTarget)].map(([name, value]) => [name, String(value).trim()]);
    const params = Object.fromEntries(typed.filter(([, value]) => value));
    busy.value = true;
    problem.value = undefined;
    try {
      if (checked.value) {
        await request("setup.save", params);
        await loadSetupStatus();
        if (route.value.page === "model") go({ page: "chat" });
      } else checked.value = await request<Checked>("setup.check", params);
    } catch (error) {
      problem.value = describeError(error);
    }
    busy.value = false;
  };

  const [idle, waiting] = checked.value ? (["save", "saving"] as const) : (["check", "checking"] as const);
  return (
    <form class="stack" onSubmit={submit}>
      <div class="stack" onInput={() => (checked.value = undefined)}>
        {source === "hosted" ? <HostedFields providers={status.providers} /> : <LocalFields />}
      </div>
      {checked.value && <ModelChoice {...checked.value} />}
      <Problem text={problem.value} />
      <div class="row">
        <button type="submit" class="button primary" aria-disabled={busy.value}>
          {words[busy.value ? waiting : idle]}
        </button>
        {status.ready && (
          <a class="button" href={hrefOf({ page: "chat" })}>
            {words.cancel}
          </a>
        )}
      </div>
    </form>
  );
}

function HostedFields({ providers }: Pick<SetupStatus, "providers">): VNode {
  const hint = words.keyHint(providers.map(({ label }) => label));
  return (
    <>
      <Field label={words.key} hint={hint} name="apiKey" type="password" required />
      <div class="field">
        <label for="provider">{words.service}</label>
        <select id="provider" name="provider">
          <option value="">{words.detectService}</option>
          {providers.map(({ id, label }) => (
            <option key={id} value={id}>
              {label}
            </option>
          ))}
        </select>
      </div>
    </>
  );
}

function LocalFields(): VNode {
  const { address, addressHint, optionalKey } = words;
  return (
    <>
      <Field label={address} hint={addressHint} name="baseUrl" placeholder="http://127.0.0.1:11434/v1" required />
      <Field label={optionalKey} name="apiKey" type="password" />
    </>
  );
}

function ModelChoice({ models, suggested }: Checked): VNode {
  return (
    <>
      <p class="success" role="status">
        <Icon name="check" />
        {words.works(models.length)}
      </p>
      {models.length === 0 ? (
        <Field label={words.model} name="model" placeholder={suggested} required={!suggested} />
      ) : (
        <div class="field">
          <label for="model">{words.model}</label>
          <select id="model" name="model">
            {[...new Set(suggested ? [suggested, ...models] : models)].map((model) => (
              <option key={model}>{model}</option>
            ))}
          </select>
        </div>
      )}
    </>
  );
}
