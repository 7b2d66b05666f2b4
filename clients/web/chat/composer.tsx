import { useComputed, useSignal } from "@preact/signals";
import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { describeError } from "../../../sdk/protocol/error.ts";
import { Problem } from "../widgets/form.tsx";
import { Icon, IconButton } from "../widgets/icon.tsx";
import { imageAddress, readAttachment } from "./attachment.ts";
import type { Conversation } from "./conversation.ts";
import { isActive } from "./turn.ts";
import { words } from "./words.ts";

/** A touch keyboard has no Shift+Enter, and covers half the screen when it opens unasked. */
const isTouchScreen = (): boolean => matchMedia("(pointer: coarse)").matches;

/** Safari ends a composition before the Enter that confirms it, and marks that key with this code alone. */
const IME_KEY_CODE = 229;

export function Composer({ conversation, onSend }: { conversation: Conversation; onSend(): void }): VNode {
  const { draft, attachments, problem, turns } = conversation;
  const input = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);
  const filesBeingRead = useSignal(0);
  const currentRunId = useComputed(
    () => (turns.value.find(isActive) ?? turns.value.find((turn) => turn.status === "queued"))?.runId,
  ).value;
  const canSend = filesBeingRead.value === 0 && (draft.value.trim() !== "" || attachments.value.length > 0);

  const attach = async (files: File[]): Promise<void> => {
    problem.value = undefined;
    filesBeingRead.value += files.length;
    for (const file of files) {
      await readAttachment(file).then(
        (attachment) => (attachments.value = [...attachments.value, attachment]),
        (error) => (problem.value = describeError(error)),
      );
      filesBeingRead.value--;
    }
  };
  const takeFiles = (event: Event, transfer: DataTransfer | null): void => {
    if (!transfer?.types.includes("Files")) return;
    event.preventDefault();
    if (transfer.files.length > 0) void attach([...transfer.files]);
  };
  const send = (): void => {
    if (filesBeingRead.value > 0) return;
    conversation.sendDraft();
    onSend();
    input.current?.focus();
  };
  const stop = (): void => {
    if (currentRunId) void conversation.abort(currentRunId);
    if (!isTouchScreen()) input.current?.focus();
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === IME_KEY_CODE) return;
    if (isTouchScreen() && !event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    send();
  };
  const onPaste = (event: ClipboardEvent): void => {
    // Office programs copy a picture of the text beside the text.
    if (!event.clipboardData?.types.includes("text/rtf")) takeFiles(event, event.clipboardData);
  };

  useEffect(() => {
    if (!isTouchScreen()) input.current?.focus();
    const onDrag = (event: DragEvent): void => takeFiles(event, event.dataTransfer);
    const listening = new AbortController();
    addEventListener("dragover", onDrag, { signal: listening.signal });
    addEventListener("drop", onDrag, { signal: listening.signal });
    return () => listening.abort();
  }, []);

  return (
    <div class="composer column">
      <Problem text={problem.value} />
      <div class="composer-box">
        {attachments.value.length > 0 && (
          <ul class="attachments">
            {attachments.value.map(({ id, name, image }) => (
              <li key={id}>
                {image ? (
                  <img src={imageAddress(image)} alt={name} />
                ) : (
                  <span class="file-chip">
                    <Icon name="file" />
                    <bdi class="clipped">{name}</bdi>
                  </span>
                )}
                <IconButton
                  icon="close"
                  label={words.composer.remove(name)}
                  onClick={() => (attachments.value = attachments.value.filter((other) => other.id !== id))}
                />
              </li>
            ))}
          </ul>
        )}
        <IconButton icon="clip" label={words.composer.attach} onClick={() => picker.current?.click()} />
        <input
          ref={picker}
          type="file"
          multiple
          hidden
          onChange={({ currentTarget }) => {
            void attach([...(currentTarget.files ?? [])]);
            currentTarget.value = "";
          }}
        />
        <div class="growing" data-text={draft.value}>
          <textarea
            ref={input}
            rows={1}
            dir="auto"
            aria-label={words.composer.label}
            placeholder={currentRunId ? words.composer.placeholderBusy : words.composer.placeholder}
            value={draft.value}
            onInput={(event) => conversation.setDraft(event.currentTarget.value)}
            onKeyDown={onKeyDown}
            onPaste={onPaste}
          />
        </div>
        {currentRunId && <IconButton class="stop" icon="stop" label={words.composer.stop} onClick={stop} />}
        <IconButton class="send" icon="up" label={words.composer.send} disabled={!canSend} onClick={send} />
      </div>
      <small class="composer-hint">{words.composer.hint}</small>
    </div>
  );
}
