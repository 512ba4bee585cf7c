// The camera and the socket. What the server says is passed on to every panel.
import { Camera } from "./camera.js";
import { Connection } from "./connection.js";
import { say, sayOrHide } from "./dom.js";
import { privacyNotice } from "./notices.js";
import { clearSkeleton, drawSkeleton } from "./skeleton.js";

const STATES = { "no hand": "No hand in view", resting: "Hands at rest", unknown: "Not a sign that this model knows" };
// Advice is shown once its cause has lasted, and then stays for long enough to be read.
const ADVICE_AFTER_SECONDS = 0.3, ADVICE_STAYS_SECONDS = 1.5;

export class Live {
  constructor(app) {
    const { parts } = app;
    Object.assign(this, { app, parts, opened: null, opening: 0, waiting: null });
    this.connection = new Connection({
      onOpen: () => ((this.opening = 0), this.reopen()),
      onMessage: (message) => this.receive(message),
      onLost: (reason) => (this.camera.isOn ? this.reset(`${reason || "The connection was lost."} Reconnecting…`) : this.hangUp(reason)),
      onRate: (text) => sayOrHide(parts.rate, text),
    });
    this.camera = new Camera(parts.video, {
      onFrame: () => this.opened && !this.isStarting && !this.isUnseen && this.connection.sendFrame(this.camera),
      onStopped: (reason) => this.cover(reason),
    });
    parts.start.onclick = () => this.start();
    parts.stop.onclick = () => this.camera.stop();
    sayOrHide(parts.privacy, privacyNotice());
  }

  get isReady() {
    return Boolean(this.opened) && this.camera.isOn;
  }

  // Behind another tab, nothing is sent.
  get isUnseen() {
    return this.parts.video.parentElement.hidden;
  }

  send(type, value) {
    this.connection.send(type, value);
  }

  show() {
    if (this.isUnseen) return;
    if (this.choice !== JSON.stringify(this.app.choice)) this.reopen();
    else this.send("look_up", this.app.mode === "look-up" ? "on" : "");
  }

  // A model starts with no taught signs, and is then sent those that the page has.
  reopen() {
    if (!this.connection.isOpen) return;
    const { model, vocabulary } = this.app.choice;
    Object.assign(this, { choice: JSON.stringify(this.app.choice), opened: null, opening: this.opening + 1 });
    this.send({ type: "open", value: model, vocabulary });
  }

  async start() {
    const { parts } = this, hadFocus = document.activeElement === parts.start;
    if (this.isStarting) return;
    this.isStarting = true;
    try {
      await this.camera.start();
      parts.cover.hidden = true;
      parts.stop.hidden = false;
      if (hadFocus) parts.stop.focus();
      this.connection.close();
      this.opened = null;
      this.reset("Connecting…");
      this.connection.open();
    } catch (error) {
      this.waiting = null;
      this.cover(error.message);
    }
    this.isStarting = false;
  }

  withCamera(action) {
    this.app.complain("");
    if (this.isReady) return action();
    this.waiting = action;
    if (!this.camera.isOn) this.start();
  }

  withServer(action) {
    this.app.complain("");
    if (this.opened) return action();
    this.waiting = action;
    this.connection.open();
  }

  // Without a camera, nothing is lost by closing an idle socket.
  hangUp(reason) {
    if (this.waiting) this.app.complain(reason || "The server cannot be reached. Try again in a moment.");
    this.connection.close();
    this.opened = this.waiting = null;
  }

  cover(reason) {
    const { parts } = this, hadFocus = document.activeElement === parts.stop;
    this.waiting = null;
    this.connection.close();
    this.reset("");
    say(parts.coverText, reason);
    parts.cover.hidden = false;
    parts.stop.hidden = true;
    if (hadFocus) parts.start.focus();
  }

  reset(status) {
    if (this.opened || !status) this.app.tell("interrupt");
    this.opened = null;
    clearSkeleton(this.parts.overlay);
    sayOrHide(this.parts.status, status);
    this.parts.status.classList.remove("hs-warning");
  }

  steadyAdvice({ advice, time }) {
    if (advice !== this.cause?.advice) this.cause = { advice, since: time };
    if (advice && time - this.cause.since >= ADVICE_AFTER_SECONDS) this.advised = { advice, until: time + ADVICE_STAYS_SECONDS };
    return time < this.advised?.until ? this.advised.advice : undefined;
  }

  receive(message) {
    const { app, parts } = this;
    if (message.message) app.complain(message.message);
    if (message.type === "error" && this.opening) {
      this.opening--;
      if (!this.opening) this.camera.stop("The model could not be opened.");
    }
    if (message.type === "opened") this.opening--;
    if (this.opening) return; // it is about a model that has been left
    if (message.type === "opened") this.opened = message;
    if (message.type === "frame" && this.opened) {
      const isExpected = message.state === "unknown" && app.mode !== "read", advice = this.steadyAdvice(message);
      drawSkeleton(parts.overlay, parts.video, this.opened, message);
      sayOrHide(parts.status, advice ?? (isExpected ? "" : (STATES[message.state] ?? "")));
      parts.status.classList.toggle("hs-warning", Boolean(advice));
    }
    app.tell("hear", message);
    if (message.type === "frame") app.root.dispatchEvent(new CustomEvent("handspan:frame", { bubbles: true, detail: message }));
    if (message.type === "opened") {
      this.show();
      this.waiting?.();
      this.waiting = null;
    }
  }
}
