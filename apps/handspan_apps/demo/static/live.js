// Wires the camera, the socket and the panels together. All recognition happens on the server.
import { Camera } from "./camera.js";
import { Connection } from "./connection.js";
import { element, say } from "./dom.js";
import { privacyNotice } from "./notices.js";
import { Practice } from "./practice.js";
import { drawSkeleton } from "./skeleton.js";
import { Teaching } from "./teaching.js";
import { Transcript } from "./transcript.js";

const STATES = { "no hand": "No hand in view", resting: "Hands at rest", unknown: "Not a sign that this model knows" };
const HOW = {
  still: "Hold a letter until the ring closes. Relax your hand between double letters, and lower it for a space.",
  clip: "Sit back so that your shoulders show. Make one sign at a time, and lower your hands between them.",
};

let model, view;

export function chooseModel(name) {
  if (name === model) return;
  model = name;
  view?.connection.send("open", name);
}

export function taughtSigns() {
  const examples = view?.teaching.file.examples ?? [];
  return examples.length ? JSON.stringify(view.teaching.file) : "";
}

export function mount(container) {
  view = new LiveView(container.querySelector(".hs-live"));
}

class LiveView {
  constructor(root) {
    const named = [...root.querySelectorAll("[data-part]")];
    const parts = Object.fromEntries(named.map((node) => [node.dataset.part.replace(/-(.)/g, (_, c) => c.toUpperCase()), node]));
    Object.assign(this, { root, parts, opened: null, waiting: null });
    this.connection = new Connection({
      onOpen: () => model && this.connection.send("open", model),
      onMessage: (message) => this.hear(message),
      onLost: (reason) => this.reset(`${reason || "The connection was lost."} Reconnecting…`),
      onRate: (text) => this.complain(text),
    });
    this.camera = new Camera(parts.video, {
      onFrame: () => this.opened && this.connection.sendFrame(this.camera),
      onStopped: (reason) => this.cover(reason),
    });
    const actions = {
      send: (type, value) => this.connection.send(type, value),
      complain: (text) => this.complain(text),
      needCamera: (action) => this.withCamera(action),
    };
    this.transcript = new Transcript(parts, actions.complain);
    this.teaching = new Teaching(parts, actions);
    this.practice = new Practice(parts, actions);
    this.rows = Array.from({ length: 5 }, () => {
      const row = element("li");
      row.append(element("bdi"), element("i"), element("span"));
      return parts.top.appendChild(row);
    });
    parts.start.onclick = () => this.start();
    parts.stop.onclick = () => this.camera.stop();
    for (const button of root.querySelectorAll(".hs-modes button")) button.onclick = () => this.setMode(button.dataset.mode);
    say(parts.how, HOW.still);
    if (privacyNotice()) say(parts.coverText, privacyNotice());
    root.dataset.ready = "";
  }

  async start() {
    this.parts.start.disabled = true;
    try {
      await this.camera.start();
      this.parts.cover.hidden = true;
      this.parts.stop.hidden = false;
      this.reset("Connecting…");
      this.connection.open();
    } catch (error) {
      this.waiting = null;
      this.cover(error.message);
    }
    this.parts.start.disabled = false;
  }

  withCamera(action) {
    this.complain("");
    if (this.opened) return action();
    this.waiting = action;
    if (!this.camera.isOn) this.start();
  }

  cover(reason) {
    this.connection.close();
    this.reset("");
    say(this.parts.coverText, reason);
    this.parts.cover.hidden = false;
    this.parts.stop.hidden = true;
  }

  reset(status) {
    this.opened = null;
    this.parts.overlay.getContext("2d").reset();
    this.showGuess({ top: [], progress: 0 });
    this.teaching.showLesson(null);
    this.showStatus(status);
  }

  setMode(mode) {
    this.root.dataset.mode = mode;
    for (const button of this.root.querySelectorAll(".hs-modes button")) button.ariaPressed = button.dataset.mode === mode;
    this.complain("");
    if (this.opened) this.connection.send("stop");
  }

  hear(message) {
    if (message.type === "frame") this.showFrame(message);
    if (message.type === "restarted") {
      this.transcript.restart();
      this.teaching.showLesson(null);
    }
    if (message.type === "taught") this.teaching.taught(message);
    if (message.type === "saved") say(this.parts.teachHint, `Saved. “${message.name}” is now in the list of models.`);
    if (message.message) this.complain(message.message);
    if (message.type === "opened") {
      this.opened = message;
      this.complain("");
      say(this.parts.how, HOW[message.kind]);
      this.teaching.opened(message);
      this.waiting?.();
      this.waiting = null;
    }
  }

  showFrame(frame) {
    drawSkeleton(this.parts.overlay, this.parts.video, this.opened, frame);
    this.showStatus((frame.lesson && frame.state === "unknown" ? "" : STATES[frame.state]) ?? "");
    this.showGuess(frame);
    this.teaching.showLesson(frame.lesson);
    this.practice.show(frame.practice);
    if (!frame.lesson && !frame.practice) this.transcript.update(frame);
    this.root.dispatchEvent(new CustomEvent("handspan:frame", { bubbles: true, detail: frame }));
  }

  showGuess({ label, top, progress, state, is_doubtful = false }) {
    const text = label ?? { unknown: "?", signing: "…" }[state] ?? "";
    say(this.parts.label, text);
    this.parts.label.classList.toggle("hs-doubt", is_doubtful && state === "written");
    this.parts.ring.classList.toggle("hs-long", [...text].length > 2);
    this.parts.ring.style.setProperty("--p", progress);
    this.parts.top.classList.toggle("hs-faint", !label);
    this.rows.forEach(({ children: [name, bar, share] }, index) => {
      const [guess, p] = top[index] ?? ["", 0];
      say(name, guess);
      say(share, guess && `${Math.round(100 * p)}%`);
      bar.style.setProperty("--p", p);
    });
  }

  showStatus(text) {
    say(this.parts.status, text);
    this.parts.status.hidden = !text;
  }

  complain(text) {
    say(this.parts.error, text);
    this.parts.error.hidden = !text;
  }
}
