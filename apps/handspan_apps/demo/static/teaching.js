// What a visitor teaches is kept in this tab, as landmarks. The server has it only while they are connected.
import { chip, counted, download, enable, onClick, onFile, onSubmit, say } from "./dom.js";
import { thisTab } from "./memory.js";
import { ask } from "./requests.js";

const EXAMPLES_PER_MESSAGE = { still: 50, clip: 1 };
const MOST_FILE_BYTES = 40e6;
const HINTS = {
  still: "Name a handshape, with one hand or two, or a letter that is misread for you. For a moving sign, choose a model of moving signs.",
  clip: "Name a sign, or a word that is misread for you, and show it a few times.",
};
const CAPTURE_HINTS = {
  still: "Hold the shape still, and turn your hand a little each time that the ring fills.",
  clip: "Make the sign, and lower your hands after each time.",
};

export class Teaching {
  constructor(app) {
    const { parts } = app;
    Object.assign(this, { app, parts, file: thisTab.get("taught", { examples: [] }), drawn: { still: [], clip: [] }, isCapturing: false });
    onSubmit(parts.teachForm, () => app.live.withCamera(() => app.live.send("teach", parts.teachName.value)));
    onSubmit(parts.saveForm, () => app.live.withServer(() => app.live.send("save", parts.saveName.value)));
    onClick(parts.captureFinish, () => app.live.send("finish"));
    parts.captureCancel.onclick = () => app.live.send("stop");
    onClick(parts.download, () => download("my-signs.json", JSON.stringify(this.file)));
    onFile(parts.load, (file) => this.load(file));
    if (this.file.examples.length) this.draw();
  }

  get kind() {
    return this.app.model.moves ? "clip" : "still";
  }

  get usable() {
    return this.app.model.can_learn ? this.file.examples.filter(({ kind }) => kind === this.kind) : [];
  }

  get usableFile() {
    return this.usable.length ? JSON.stringify({ ...this.file, examples: this.usable }) : "";
  }

  // As cards for the viewer.
  get signs() {
    return this.usable.length ? this.drawn[this.kind].map((sign) => ({ ...sign, isOwn: true })) : [];
  }

  show() {
    if (this.isCapturing) this.app.live.send("stop");
    this.showCapture(null);
    say(this.parts.teachHint, HINTS[this.kind]);
    this.render();
  }

  interrupt() {
    if (!this.isCapturing) return;
    this.showCapture(null);
    say(this.parts.teachHint, "That was cut short, and nothing was learned. Press “Show it” to begin again.");
  }

  hear(message) {
    const { parts } = this;
    if (message.type === "frame") this.showCapture(message.capture);
    if (message.type === "opened") {
      [this.fewest, this.most] = message.examples;
      const { usable } = this, step = EXAMPLES_PER_MESSAGE[this.kind];
      for (let start = 0; start < usable.length; start += step) {
        this.app.live.send("load", JSON.stringify({ ...this.file, examples: usable.slice(start, start + step) }));
      }
    }
    if (message.learned) {
      const { file, learned, lookalike } = message;
      const warning = lookalike ? ` It is very close to “${lookalike}”, so the two may be mixed up.` : "";
      this.showCapture(null);
      this.add(JSON.parse(file));
      say(parts.teachHint, `Learned “${learned}”. Try it now.${warning}`);
      parts.teachName.value = "";
    }
    if (message.type === "saved") {
      say(parts.teachHint, `Saved. “${message.name}” is now in the list of models.`);
      this.app.refreshModels();
    }
  }

  showCapture(capture) {
    const { parts } = this, hadFocus = parts.teachForm.matches(":focus-within") || parts.capture.matches(":focus-within");
    if (Boolean(capture) !== this.isCapturing) {
      this.isCapturing = parts.teachForm.hidden = Boolean(capture);
      parts.capture.hidden = !capture;
      say(parts.teachHint, (capture ? CAPTURE_HINTS : HINTS)[this.kind]);
      if (hadFocus) (capture ? parts.captureCancel : parts.teachForm.querySelector("button")).focus();
    }
    if (!capture) return;
    say(parts.captureCount, `${capture.examples} of ${this.most}`);
    parts.captureRing.style.setProperty("--p", capture.progress);
    enable(parts.captureFinish, capture.examples >= this.fewest);
  }

  add({ examples, ...header }) {
    const known = new Set(this.file.examples.map(({ label, frames }) => label + frames));
    this.keep({ ...header, examples: [...this.file.examples, ...examples.filter(({ label, frames }) => !known.has(label + frames))] });
  }

  forget(label) {
    const { app, file } = this, gone = file.examples.filter((example) => example.label === label);
    this.keep({ ...file, examples: file.examples.filter((example) => example.label !== label) });
    app.live.reopen();
    this.parts.download.focus();
    app.undo.offer(`“${label}” was forgotten.`, () => {
      this.add({ ...file, examples: gone });
      app.live.reopen();
    });
  }

  async load(chosen) {
    const { app, parts } = this;
    try {
      if (chosen.size > MOST_FILE_BYTES) throw new Error("That file is larger than the limit of 40 MB.");
      const text = await chosen.text(), { still, clip } = await ask("taught", { file: text });
      this.add(JSON.parse(text));
      app.live.reopen();
      app.complain("");
      const other = (app.model.moves ? still : clip).length;
      const rest = other ? ` For ${other} of them, choose a model of ${app.model.moves ? "handshapes" : "moving signs"}.` : "";
      say(parts.teachHint, `Loaded ${counted(still.length + clip.length, "sign")}.${rest}`);
    } catch (error) {
      app.complain(error.message);
    }
  }

  keep(file) {
    this.file = file;
    if (!thisTab.set("taught", file)) this.app.complain("These signs will not survive a reload of the page, so download them.");
    this.render();
    this.draw();
  }

  async draw() {
    const { file } = this, drawn = await ask("taught", { file: JSON.stringify(file) }).catch(() => this.drawn);
    if (file !== this.file) return;
    this.drawn = drawn;
    if (this.app.mode === "signs") this.app.tell("show");
  }

  render() {
    const labels = [...new Set(this.file.examples.map(({ label }) => label))];
    this.parts.taught.replaceChildren(...labels.map((label) => chip(`${label} ✕`, () => this.forget(label), `Forget ${label}`)));
    enable(this.parts.download, labels.length > 0);
    this.parts.saveForm.hidden = !(this.app.offer.can_save && this.usable.length);
  }
}
