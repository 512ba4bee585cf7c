import { say } from "./dom.js";

const SHOWN_MS = 20000;

// Offers to take back whatever was last removed or replaced. Ctrl+Z goes on working after the offer has gone.
export class Undo {
  constructor(parts) {
    Object.assign(this, { parts, steps: [] });
    parts.undo.onclick = () => this.undo();
    addEventListener("keydown", (event) => {
      if (event.key === "z" && (event.ctrlKey || event.metaKey) && !event.target.matches("input")) this.undo();
    });
  }

  offer(text, restore) {
    this.steps.push({ text, restore, from: document.activeElement });
    this.show();
  }

  undo() {
    const step = this.steps.pop();
    step?.restore();
    if (!this.steps.length) step?.from.focus();
    this.show();
  }

  show() {
    const { undoBar, undoText } = this.parts;
    undoBar.hidden = !this.steps.length;
    say(undoText, this.steps.at(-1)?.text ?? "");
    clearTimeout(this.timer);
    this.timer = setTimeout(() => (undoBar.hidden ||= !undoBar.matches(":focus-within")), SHOWN_MS);
  }
}
