import { useSignal } from "@preact/signals";
import type { VNode } from "preact";
import { useAction, useQuery } from "../gateway/asking.ts";
import { request } from "../gateway/link.ts";
import { recall, remember } from "../storage.ts";
import { Button } from "../widgets/controls.tsx";
import { Problem } from "../widgets/form.tsx";
import { Markdown } from "../widgets/markdown.tsx";
import { Empty, Loaded, Notes } from "../widgets/page.tsx";
import { words } from "./words.ts";
import { baseName, chosenAgent, type WorkspaceFile } from "./workspace.ts";

/** Not SVG, which is text and is shown as that. */
const IMAGE_NAME = /\.(png|jpe?g|gif|webp)$/i;
const MAX_RENDERED_CHARS = 200_000;

/** `baseHash` is of the text that it began from, so that saving cannot undo what the agent wrote meanwhile. */
interface Draft {
  content: string;
  baseHash: string;
}

function download({ name, content = "", encoding }: WorkspaceFile): void {
  const bytes = encoding === "base64" ? Uint8Array.from(atob(content), (each) => each.charCodeAt(0)) : content;
  const anchor = document.createElement("a");
  // Never by its own type: a page of the agent's must not open with this page's origin.
  anchor.href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  anchor.download = baseName(name);
  anchor.click();
  URL.revokeObjectURL(anchor.href);
}

export function FileView({ name }: { name: string }): VNode {
  const agentId = chosenAgent.value;
  const query = useQuery<{ file: WorkspaceFile }>("agents.files.get", { agentId, name });
  const storageKey = `file.${agentId ?? ""}.${name}`;
  const draft = useSignal(recall<Draft>("sessionStorage", storageKey));
  const action = useAction();
  const setDraft = (next: Draft | undefined): void => {
    draft.value = next;
    remember("sessionStorage", storageKey, next);
  };
  const finish = async (): Promise<void> => {
    await query.reload();
    setDraft(undefined);
  };

  const editing = draft.value;
  if (editing) {
    const save = async (): Promise<void> => {
      // A text area knows only LF.
      const isCrlf = query.data?.file.content?.includes("\r\n");
      const content = isCrlf ? editing.content.replace(/\r?\n/g, "\r\n") : editing.content;
      await request("agents.files.set", { agentId, name, content, baseHash: editing.baseHash });
      await finish();
    };
    return (
      <>
        <textarea
          class="control mono editor"
          aria-label={words.text(name)}
          spellcheck={false}
          value={editing.content}
          onInput={(event) => setDraft({ ...editing, content: event.currentTarget.value })}
        />
        <Problem text={action.problem} />
        <div class="row">
          <Button look="primary" isBusy={action.isBusy} onClick={() => action.run(save)}>
            {words.save}
          </Button>
          <Button onClick={() => action.run(finish)}>{words.discard}</Button>
        </div>
      </>
    );
  }
  return (
    <Loaded query={query}>
      {({ file }) => (
        <>
          <div class="row">
            {file.encoding !== "base64" && !file.redacted && (
              <Button isSmall onClick={() => setDraft({ content: file.content ?? "", baseHash: file.hash ?? "" })}>
                {words.edit}
              </Button>
            )}
            {!file.missing && (
              <Button isSmall onClick={() => download(file)}>
                {words.download}
              </Button>
            )}
          </div>
          <Notes lines={file.redacted ? [words.redacted] : []} />
          <Content file={file} />
        </>
      )}
    </Loaded>
  );
}

function Content({ file: { name, missing, content = "", encoding } }: { file: WorkspaceFile }): VNode {
  if (missing) return <Empty icon="file" title={words.missing} hint={words.missingHint} />;
  if (encoding === "base64") {
    const type = IMAGE_NAME.exec(name)?.[1];
    if (!type) return <Empty icon="file" title={words.binary} hint={words.binaryHint} />;
    return <img class="box picture" src={`data:image/${type};base64,${content}`} alt={baseName(name)} />;
  }
  const isMarkdown = /\.md$/i.test(name) && content.length <= MAX_RENDERED_CHARS;
  return <div class="box document">{isMarkdown ? <Markdown text={content} /> : <pre class="mono">{content}</pre>}</div>;
}
