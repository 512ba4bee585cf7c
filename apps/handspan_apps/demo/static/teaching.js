import { chip, element, onSubmit, say } from "./dom.js";

const STORED = "handspan-taught";
const EXAMPLES_PER_MESSAGE = 10;
const MOST_FILE_BYTES = 40e6;
const HINTS = {
  still: "Name a handshape, with one hand or two, or a letter that is misread for you. For a moving sign, choose a model of moving signs.",
  clip: "Name a sign, or a word that is misread for you, and show it a few times.",
};
const LESSON_HINTS = {
  still: "Hold the shape still, and turn your hand a little each time that the ring fills.",
  clip: "Make the sign, and lower your hands after each time.",
};

// What a visitor teaches is kept in this tab, as landmarks. The server has it only while they are connected.
export class Teaching {
  constructor(parts, { send, needCamera, complain }) {
    Object.assign(this, { parts, send, complain, file: restore(), kind: null });
    onSubmit(parts.teachForm, () => needCamera(() => send("teach", parts.teachName.value)));
    onSubmit(parts.saveForm, () => needCamera(() => send("save", parts.saveName.value)));
    parts.lessonFinish.onclick = () => send("finish");
    parts.lessonCancel.onclick = () => send("stop");
    parts.download.onclick = () => this.download();
    parts.load.onchange = () => this.load(needCamera);
    this.render();
  }

  get usable() {
    return this.file.examples.filter(({ kind }) => kind === this.kind);
  }

  opened({ kind, examples, can_save }) {
    Object.assign(this, { kind, fewest: examples[0], most: examples[1], canSave: can_save });
    say(this.parts.teachHint, HINTS[kind]);
    this.upload({ ...this.file, examples: this.usable });
    this.render();
  }

  upload(file) {
    for (let start = 0; start < file.examples.length; start += EXAMPLES_PER_MESSAGE) {
      this.send("load", JSON.stringify({ ...file, examples: file.examples.slice(start, start + EXAMPLES_PER_MESSAGE) }));
    }
  }

  taught({ file, learned, lookalike }) {
    const { examples, ...header } = JSON.parse(file);
    this.file = { ...header, examples: [...this.file.examples, ...examples.filter((example) => !this.has(example))] };
    if (learned) {
      const warning = lookalike ? ` It is very close to “${lookalike}”, so the two may be mixed up.` : "";
      say(this.parts.teachHint, `Learned “${learned}”. Try it now.${warning}`);
      this.parts.teachName.value = "";
    }
    this.store();
  }

  has({ label, frames }) {
    return this.file.examples.some((known) => known.label === label && known.frames === frames);
  }

  showLesson(lesson) {
    const { parts } = this;
    if (!lesson && !parts.lesson.hidden) say(parts.teachHint, HINTS[this.kind]);
    parts.lesson.hidden = !lesson;
    parts.teachForm.hidden = Boolean(lesson);
    if (!lesson) return;
    say(parts.lessonCount, `${lesson.examples} of ${this.most}`);
    say(parts.teachHint, LESSON_HINTS[this.kind]);
    parts.lessonRing.style.setProperty("--p", lesson.progress);
    parts.lessonFinish.disabled = lesson.examples < this.fewest;
  }

  forget(label) {
    this.file.examples = this.file.examples.filter((example) => example.label !== label);
    this.send("forget", label);
    this.store();
  }

  download() {
    const href = URL.createObjectURL(new Blob([JSON.stringify(this.file)], { type: "application/json" }));
    element("a", "", { href, download: "my-signs.json" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 10000);
  }

  async load(needCamera) {
    const [chosen] = this.parts.load.files;
    try {
      if (chosen.size > MOST_FILE_BYTES) return this.complain("That file is larger than the limit of 40 MB.");
      const file = JSON.parse(await chosen.text());
      const examples = file.examples.filter((example) => !this.has(example));
      needCamera(() => this.upload({ ...file, examples }));
    } catch {
      this.complain("That is not a file of taught signs.");
    } finally {
      this.parts.load.value = "";
    }
  }

  store() {
    try {
      sessionStorage.setItem(STORED, JSON.stringify(this.file));
    } catch {
      this.complain("These signs will not survive a reload of the page, so download them.");
    }
    this.render();
  }

  render() {
    const labels = [...new Set(this.file.examples.map(({ label }) => label))];
    this.parts.taught.replaceChildren(...labels.map((label) => chip(`${label} ✕`, () => this.forget(label), `Forget ${label}`)));
    this.parts.download.disabled = !labels.length;
    this.parts.saveForm.hidden = !(this.canSave && this.usable.length);
  }
}

function restore() {
  try {
    return JSON.parse(sessionStorage.getItem(STORED)) ?? { examples: [] };
  } catch {
    return { examples: [] }; // Storage is blocked in some frames.
  }
}
