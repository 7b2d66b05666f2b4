import type { ComponentChildren, VNode } from "preact";
import { useId } from "preact/hooks";
import { useQuery } from "../gateway/asking.ts";
import { Icon } from "./icon.tsx";
import { words } from "./words.ts";

interface ChoicesProps<Value extends string> {
  label: string;
  /** The label of each value. */
  options: Record<Value, string>;
  value: Value;
  onChange(value: Value): void;
}

export function Choices<Value extends string>({ label, options, value, onChange }: ChoicesProps<Value>): VNode {
  const name = useId();
  return (
    <div class="segmented" role="radiogroup" aria-label={label}>
      {(Object.keys(options) as Value[]).map((choice) => (
        <label key={choice}>
          <input type="radio" name={name} checked={choice === value} onInput={() => onChange(choice)} />
          {options[choice]}
        </label>
      ))}
    </div>
  );
}

interface SearchProps {
  label: string;
  value: string;
  /** At each key, for a search that costs nothing. */
  onInput?(text: string): void;
  /** At Enter, and when the box is emptied. */
  onSearch?(text: string): void;
}

export function SearchBox({ label, value, onInput, onSearch }: SearchProps): VNode {
  return (
    <search class="search-box">
      <form
        onSubmit={(event) => {
          event.preventDefault();
          onSearch?.(String(new FormData(event.currentTarget).get("text")).trim());
        }}
      >
        <Icon name="search" />
        <input
          type="search"
          name="text"
          aria-label={label}
          placeholder={label}
          autocomplete="off"
          maxLength={200}
          defaultValue={value}
          onInput={({ currentTarget }) => {
            onInput?.(currentTarget.value);
            if (!currentTarget.value) onSearch?.("");
          }}
        />
      </form>
    </search>
  );
}

interface ButtonProps {
  look?: "primary" | "danger";
  isSmall?: boolean;
  /** It keeps the focus while it waits, which a disabled button would lose. */
  isBusy?: boolean;
  /** For one among many of the same text. */
  label?: string;
  /** Without it, the button submits its form. */
  onClick?(): void;
  children: ComponentChildren;
}

export function Button({ look, isSmall, isBusy, label, onClick, children }: ButtonProps): VNode {
  const classes = ["button", look, isSmall && "small"].filter(Boolean).join(" ");
  return (
    <button
      type={onClick ? "button" : "submit"}
      class={classes}
      aria-label={label}
      aria-disabled={isBusy}
      onClick={onClick}
    >
      {children}
    </button>
  );
}

/** Shows nothing where there is one agent. */
export function AgentChoice({
  value,
  onChange,
}: {
  value: string | undefined;
  onChange(id: string): void;
}): VNode | null {
  const { data } = useQuery<{ defaultId: string; agents: { id: string }[] }>("agents.list");
  if (!data || data.agents.length < 2) return null;
  return (
    <select
      class="control"
      aria-label={words.agent}
      value={value ?? data.defaultId}
      onChange={(event) => onChange(event.currentTarget.value)}
    >
      {data.agents.map(({ id }) => (
        <option key={id}>{id}</option>
      ))}
    </select>
  );
}
