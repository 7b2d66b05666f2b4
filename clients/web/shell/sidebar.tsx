import type { Signal } from "@preact/signals";
import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { channelOf, currentSessionKey, listedSessions, startChat, titleOf } from "../chat/sessions.ts";
import { signOut } from "../gateway/link.ts";
import { chooseLanguage, language, locale } from "../language.ts";
import { setupStatus } from "../setup/status.ts";
import { Icon, IconButton } from "../widgets/icon.tsx";
import { PAGES } from "./pages.ts";
import { hrefOf, PAGE_NAMES, route } from "./route.ts";
import { nextTheme, theme } from "./theme.ts";
import { words } from "./words.ts";

/** A column on wide screens. On narrow ones it is a modal drawer, so the browser minds focus and Escape. */
export function Sidebar({ open }: { open: Signal<boolean> }): VNode {
  const drawer = useRef<HTMLDialogElement>(null);
  const close = (): void => {
    drawer.current?.close();
    open.value = false;
  };
  useEffect(() => {
    if (open.value) drawer.current?.showModal();
  }, [open.value]);
  return (
    <>
      <div class="sidebar">
        <Navigation onLeave={close} />
      </div>
      {/* biome-ignore lint/a11y/useKeyWithClickEvents: this is the backdrop, whose key is Escape */}
      <dialog
        ref={drawer}
        class="drawer"
        aria-label={words.shell.navigation}
        onClose={close}
        onClick={(event) => event.target === event.currentTarget && close()}
      >
        {open.value && <Navigation onLeave={close} />}
      </dialog>
    </>
  );
}

function Navigation({ onLeave }: { onLeave(): void }): VNode {
  const current = route.value.page === "chat" ? currentSessionKey() : undefined;
  const newChat = (): void => {
    onLeave();
    startChat();
  };
  return (
    <nav class="navigation" aria-label={words.shell.navigation}>
      <div class="brand">
        <img src="icon.svg" alt="" width="26" height="26" />
        <span>claw</span>
        <IconButton
          icon="language"
          label={words.shell.otherLanguage}
          onClick={() => chooseLanguage(language.value === "en" ? "zh" : "en")}
        />
        <IconButton icon={theme.value} label={words.shell.theme[theme.value]} onClick={nextTheme} />
        <IconButton class="drawer-button" icon="close" label={words.shell.hideMenu} onClick={onLeave} />
      </div>
      <button type="button" class="button new-chat" onClick={newChat}>
        <Icon name="plus" />
        {words.shell.newChat}
      </button>
      <ul class="sessions" aria-label={words.shell.chats}>
        {listedSessions().map(({ key, updatedAt }) => (
          <li key={key}>
            <a href={hrefOf({ page: "chat", session: key })} aria-current={key === current && "page"} onClick={onLeave}>
              {channelOf(key) && <small class="badge">{channelOf(key)}</small>}
              <span class="clipped">{titleOf(key)}</span>
              {updatedAt && <time dateTime={new Date(updatedAt).toISOString()}>{shortTime(updatedAt)}</time>}
            </a>
          </li>
        ))}
      </ul>
      <ul class="page-links">
        {PAGE_NAMES.map((page) => (
          <li key={page}>
            <a href={hrefOf({ page })} aria-current={route.value.page === page && "page"} onClick={onLeave}>
              <Icon name={PAGES[page].icon} />
              {words.pages[page]}
            </a>
          </li>
        ))}
      </ul>
      <div class="navigation-foot">
        <a href={hrefOf({ page: "model" })} aria-current={route.value.page === "model" && "page"} onClick={onLeave}>
          <span class="clipped">{setupStatus.value?.model ?? words.shell.noModel}</span>
          <small>{words.shell.changeModel}</small>
        </a>
        <IconButton icon="exit" label={words.shell.signOut} onClick={signOut} />
      </div>
    </nav>
  );
}

function shortTime(at: number): string {
  const date = new Date(at);
  const isToday = date.toDateString() === new Date().toDateString();
  return date.toLocaleString(locale(), isToday ? { timeStyle: "short" } : { month: "short", day: "numeric" });
}
