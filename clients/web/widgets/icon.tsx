import type { VNode } from "preact";

const PATHS = {
  alert: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM12 8v5M12 16.2v.1",
  check: "M5 12.5l4.5 4.5L19 7.5",
  chevron: "M9.5 6l6 6-6 6",
  close: "M6 6l12 12M18 6L6 18",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  down: "M12 5v14M6 13l6 6 6-6",
  exit: "M10 4H5v16h5M10 12h10M16 8l4 4-4 4",
  image: "M4 5h16v14H4zM4 16l5-5 4 4 2-2 5 5M15.5 9v.1",
  menu: "M4 7h16M4 12h16M4 17h16",
  panel: "M4 5h16v14H4zM13 5v14",
  plus: "M12 5v14M5 12h14",
  reload: "M19 12a7 7 0 1 1-2.3-5.2M17.5 3v4.5H13",
  shield: "M12 3l7 3v6c0 4-3 7-7 9-4-2-7-5-7-9V6z",
  spinner: "M12 4a8 8 0 1 1-8 8",
  stop: "M7.5 7.5h9v9h-9z",
  up: "M12 19V5M6 11l6-6 6 6",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

interface IconButtonProps {
  icon: IconName;
  label: string;
  class?: string;
  disabled?: boolean;
  onClick(): void;
}

export function IconButton({ icon, label, class: extra = "", ...attributes }: IconButtonProps): VNode {
  return (
    <button type="button" class={`icon-button ${extra}`} aria-label={label} title={label} {...attributes}>
      <Icon name={icon} />
    </button>
  );
}
