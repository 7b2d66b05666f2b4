// What the pages beside the chat are made of.
import { useSignal } from "@preact/signals";
import type { ComponentChildren, VNode } from "preact";
import { useId } from "preact/hooks";
import type { Query } from "../gateway/asking.ts";
import { Problem, Sentence } from "./form.tsx";
import { Icon, type IconName } from "./icon.tsx";
import { words } from "./words.ts";

export interface PageProps {
  /** What the address names on this page. */
  item: string | undefined;
}

export function Page({ intro, children }: { intro: string; children: ComponentChildren }): VNode {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
    <div class="page-scroll" tabIndex={0}>
      <div class="page-body">
        <p class="intro">
          <Sentence text={intro} />
        </p>
        {children}
      </div>
    </div>
  );
}

export function Section({
  title,
  aside,
  children,
}: {
  title: string;
  aside?: ComponentChildren;
  children: ComponentChildren;
}): VNode {
  const id = useId();
  return (
    <section class="section" aria-labelledby={id}>
      <header>
        <h2 id={id}>{title}</h2>
        {aside}
      </header>
      {children}
    </section>
  );
}

/** `hint` says what to do next. */
export function Empty({
  icon,
  title,
  hint,
  children,
}: {
  icon: IconName;
  title: string;
  hint: string;
  children?: ComponentChildren;
}): VNode {
  return (
    <div class="nothing">
      <Icon name={icon} />
      <strong>{title}</strong>
      <p>
        <Sentence text={hint} />
      </p>
      {children}
    </div>
  );
}

interface LoadedProps<Data> {
  query: Query<Data>;
  /** What else to try when it fails. */
  advice?: string;
  children(data: Data): ComponentChildren;
}

export function Loaded<Data>({ query: { data, problem, reload }, advice, children }: LoadedProps<Data>): VNode {
  return (
    <>
      {problem && (
        <div class="failure">
          <Problem text={advice ? `${problem}\n${advice}` : problem} />
          <button type="button" class="button" onClick={reload}>
            {words.tryAgain}
          </button>
        </div>
      )}
      {data !== undefined ? children(data) : !problem && <Loading />}
    </>
  );
}

export function Loading({ text = words.loading }: { text?: string }): VNode {
  return (
    <p class="loading" role="status">
      <Icon name="spinner" />
      {text}
    </p>
  );
}

export type Tone = "plain" | "good" | "bad" | "caution";

export function Badge({ tone = "plain", children }: { tone?: Tone; children: ComponentChildren }): VNode {
  return <span class={`badge ${tone}`}>{children}</span>;
}

/** A letter on a colour that follows from the name. */
export function Monogram({ name }: { name: string }): VNode {
  const hue = [...name].reduce((sum, letter) => (sum * 31 + (letter.codePointAt(0) ?? 0)) % 360, 7);
  return (
    <span class="monogram" style={{ "--hue": hue }} aria-hidden="true" data-letter={/[\p{L}\p{N}]/u.exec(name)?.[0]} />
  );
}

interface FoldProps {
  summary: ComponentChildren;
  class?: string;
  startsOpen?: boolean;
  /** Called only while it is open. */
  children(): ComponentChildren;
}

export function Fold({ summary, class: className = "", startsOpen = false, children }: FoldProps): VNode {
  const open = useSignal(startsOpen);
  return (
    <details
      class={`fold ${className}`}
      open={open.value}
      onToggle={(event) => (open.value = event.currentTarget.open)}
    >
      <summary>
        {summary}
        <Icon name="chevron" />
      </summary>
      {open.value && children()}
    </details>
  );
}

export function Notes({ lines }: { lines: string[] }): VNode {
  return (
    <>
      {lines.map((line) => (
        <p key={line} class="note">
          <Sentence text={line} />
        </p>
      ))}
    </>
  );
}

export function Figures({ figures }: { figures: [label: string, value: string | number][] }): VNode {
  return (
    <dl class="figures">
      {figures.map(([label, value]) => (
        <div key={label} class="box">
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
