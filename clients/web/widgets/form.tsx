import type { VNode } from "preact";
import { useEffect, useId, useRef } from "preact/hooks";
import { Icon } from "./icon.tsx";

interface FieldProps {
  label: string;
  name: string;
  hint?: string;
  type?: "text" | "password" | "time" | "datetime-local";
  defaultValue?: string | undefined;
  placeholder?: string;
  autocomplete?: "current-password" | "new-password";
  required?: boolean;
  /** Takes the focus when it appears. */
  first?: boolean;
}

/** One line of text that is not prose. Its form reads it by `name`. */
export function Field({ label, hint, first, type = "text", ...attributes }: FieldProps): VNode {
  const id = useId();
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => {
    if (first) input.current?.focus();
  }, [first]);
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <input
        ref={input}
        id={id}
        aria-describedby={hint && `${id}-hint`}
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
        type={type as "text"}
        {...attributes}
      />
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

/** claw's own messages put commands in backticks. They are not Markdown, as they may quote a stranger's error. */
export function Sentence({ text }: { text: string }): VNode {
  return <span>{text.split(/`([^`\n]+)`/).map((piece, at) => (at % 2 ? <code key={at}>{piece}</code> : piece))}</span>;
}

export function Problem({ text }: { text: string | undefined }): VNode | null {
  if (!text) return null;
  return (
    <p class="problem" role="alert">
      <Icon name="alert" />
      <Sentence text={text} />
    </p>
  );
}
