import { useSignal } from "@preact/signals";
import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { CanvasButton, CanvasPanel } from "../canvas/canvas-panel.tsx";
import { approvals } from "../chat/approvals.ts";
import { ChatPage } from "../chat/chat-page.tsx";
import { DeleteChatButton } from "../chat/delete-button.tsx";
import { conversationFor, currentSessionKey, titleOf } from "../chat/sessions.ts";
import { hello, link } from "../gateway/link.ts";
import { SetupPage } from "../setup/setup-page.tsx";
import { setupStatus } from "../setup/status.ts";
import { IconButton } from "../widgets/icon.tsx";
import { Markdown } from "../widgets/markdown.tsx";
import { PAGES } from "./pages.ts";
import { hrefOf, route } from "./route.ts";
import { Sidebar } from "./sidebar.tsx";
import { SignIn } from "./sign-in.tsx";
import { words } from "./words.ts";

export function App(): VNode {
  const state = link.value;
  if (state.kind === "signedOut") return <SignIn problem={state.problem} />;
  if (hello.value && setupStatus.value) return <Shell />;
  return (
    <main class="centred">
      <div class="splash" role="status">
        <img src="icon.svg" alt="" width="48" height="48" />
        <Markdown
          text={state.kind === "offline" ? (state.problem ?? words.shell.unreachable) : words.shell.connecting}
        />
      </div>
    </main>
  );
}

/** The pages beside the chat work without a model, so that a broken one can be looked into. */
function currentPage(): { title: string; view: VNode } {
  const current = route.value;
  if (current.page !== "chat" && current.page !== "model") {
    const { View } = PAGES[current.page];
    return { title: words.pages[current.page], view: <View item={current.item} /> };
  }
  if (current.page === "model" || !setupStatus.value?.ready) return { title: words.shell.model, view: <SetupPage /> };
  const sessionKey = currentSessionKey();
  return { title: titleOf(sessionKey), view: <ChatPage key={sessionKey} conversation={conversationFor(sessionKey)} /> };
}

function Shell(): VNode {
  const drawerOpen = useSignal(false);
  const heading = useRef<HTMLHeadingElement>(null);
  const state = link.value;
  const { page } = route.value;
  const { title, view } = currentPage();
  const asked = page === "chat" ? undefined : approvals.value[0];
  useEffect(() => {
    document.title = page === "chat" ? "claw" : `${title} · claw`;
  }, [page, title]);
  // The keyboard goes on from the new page, and a screen reader says its name. A chat gives the focus to its composer.
  useEffect(() => {
    if (page !== "chat" && page !== "model") heading.current?.focus();
  }, [page]);
  return (
    <div class="shell">
      <button type="button" class="button skip" onClick={() => heading.current?.focus()}>
        {words.shell.skip}
      </button>
      <Sidebar open={drawerOpen} />
      <main class="page">
        <header class="page-header">
          <IconButton
            class="drawer-button"
            icon="menu"
            label={words.shell.showMenu}
            onClick={() => (drawerOpen.value = true)}
          />
          <h1 ref={heading} tabIndex={-1}>
            {title}
          </h1>
          {page === "chat" && <DeleteChatButton sessionKey={currentSessionKey()} />}
          <CanvasButton />
        </header>
        <div role="status">
          {state.kind === "offline" && <p class="banner">{state.problem ?? words.shell.reconnecting}</p>}
          {asked && (
            <p class="banner">
              <a href={hrefOf({ page: "chat", session: asked.sessionKey })}>{words.shell.approvalWaits}</a>
            </p>
          )}
        </div>
        {view}
      </main>
      <CanvasPanel />
    </div>
  );
}
