import type { TargetedSubmitEvent, VNode } from "preact";
import { connect } from "../gateway/link.ts";
import { Field, Problem } from "../widgets/form.tsx";
import { Markdown } from "../widgets/markdown.tsx";
import { words } from "./words.ts";

export function SignIn({ problem }: { problem: string | undefined }): VNode {
  const submit = (event: TargetedSubmitEvent<HTMLFormElement>): void => {
    event.preventDefault();
    const typed = String(new FormData(event.currentTarget).get("secret"));
    // People paste the whole address that `claw dashboard` prints.
    const inAddress = /^\s*https?:\S*#token=([^&\s]+)/.exec(typed)?.[1];
    connect(inAddress ? decodeURIComponent(inAddress) : typed.trim());
  };
  return (
    <main class="centred">
      <form class="card" onSubmit={submit}>
        <img src="icon.svg" alt="" width="44" height="44" />
        <h1>{words.signIn.title}</h1>
        <Markdown text={words.signIn.hint} />
        <Field
          label={words.signIn.secret}
          name="secret"
          type="password"
          autocomplete="current-password"
          required
          first
        />
        <Problem text={problem} />
        <button type="submit" class="button primary">
          {words.signIn.submit}
        </button>
      </form>
    </main>
  );
}
