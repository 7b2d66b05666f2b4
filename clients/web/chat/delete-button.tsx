import type { VNode } from "preact";
import { ConfirmButton } from "../widgets/dialog.tsx";
import { canDelete, deleteChat } from "./sessions.ts";
import { words } from "./words.ts";

export function DeleteChatButton({ sessionKey }: { sessionKey: string }): VNode | null {
  if (!canDelete(sessionKey)) return null;
  return (
    <ConfirmButton
      text={words.chat.remove}
      label={words.chat.removeChat}
      consequence={words.chat.removing}
      onConfirm={() => deleteChat(sessionKey)}
    />
  );
}
