import { useSignal } from "@preact/signals";
import type { ComponentChildren, VNode } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { useAction } from "../gateway/asking.ts";
import { Button } from "./controls.tsx";
import { Problem } from "./form.tsx";
import { IconButton } from "./icon.tsx";
import { words } from "./words.ts";

interface DialogProps {
  title: string;
  onClose(): void;
  children: ComponentChildren;
}

/** Modal for as long as it is drawn. The browser minds the focus and Escape. */
export function Dialog({ title, onClose, children }: DialogProps): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    // Closing gives the focus back, which mere removal would not.
    return () => element?.close();
  }, []);
  return (
    <dialog
      ref={dialog}
      class="dialog"
      aria-labelledby={id}
      onClose={({ currentTarget }) => currentTarget.isConnected && onClose()}
    >
      <header>
        <h2 id={id}>{title}</h2>
        <IconButton icon="close" label={words.close} onClick={onClose} />
      </header>
      <div class="dialog-body">{children}</div>
    </dialog>
  );
}

interface ConfirmProps {
  text: string;
  /** Names what it acts on. It is also the question's title. */
  label: string;
  consequence: string;
  onConfirm(): Promise<unknown>;
}

/** A button for what cannot be undone. */
export function ConfirmButton({ text, label, consequence, onConfirm }: ConfirmProps): VNode {
  const isAsking = useSignal(false);
  const action = useAction();
  const close = (): void => {
    isAsking.value = false;
  };
  return (
    <>
      <Button isSmall label={label} onClick={() => (isAsking.value = true)}>
        {text}
      </Button>
      {isAsking.value && (
        <Dialog title={label} onClose={close}>
          <p>{consequence}</p>
          <Problem text={action.problem} />
          <footer>
            <Button onClick={close}>{words.cancel}</Button>
            <Button look="primary" isBusy={action.isBusy} onClick={() => action.run(() => onConfirm().then(close))}>
              {text}
            </Button>
          </footer>
        </Dialog>
      )}
    </>
  );
}
