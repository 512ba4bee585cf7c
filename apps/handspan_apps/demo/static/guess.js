// The ring and bars that show what the model makes of this moment.
import { element, say } from "./dom.js";

const HOW = {
  holding: "Hold a letter until the ring closes. Relax your hand between double letters, and lower it for a space.",
  spelling: "Spell at your own speed. Letters appear at once, and may be corrected until you lower your hand to end the word. Slide or bounce a double letter.",
  moving: "Sit back so that your shoulders show. Make one sign at a time, and lower your hands between them.",
};

export class Guess {
  constructor(app) {
    Object.assign(this, { app, parts: app.parts });
    this.rows = Array.from({ length: 5 }, () => {
      const row = element("li");
      row.append(element("bdi"), element("i"), element("span"));
      return app.parts.top.appendChild(row);
    });
  }

  show() {
    const { moves, needs_holds } = this.app.model;
    say(this.parts.how, HOW[moves ? "moving" : needs_holds ? "holding" : "spelling"]);
    this.interrupt();
  }

  interrupt() {
    this.render({ top: [], progress: 0 });
  }

  hear(message) {
    if (message.type === "frame" && this.app.mode === "read") this.render(message);
  }

  render({ label, top, progress, state, is_doubtful = false }) {
    const { parts } = this, text = label ?? { unknown: "?", signing: "…" }[state] ?? "";
    say(parts.label, text);
    parts.label.classList.toggle("hs-doubt", is_doubtful && state === "written");
    parts.ring.classList.toggle("hs-long", [...text].length > 2);
    parts.ring.style.setProperty("--p", progress);
    parts.top.classList.toggle("hs-faint", !label);
    this.rows.forEach(({ children: [name, bar, share] }, index) => {
      const [guess, p] = top[index] ?? ["", 0];
      say(name, guess);
      say(share, guess && `${Math.round(100 * p)}%`);
      bar.style.setProperty("--p", p);
    });
  }
}
