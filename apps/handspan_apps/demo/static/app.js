// The page: which tab and model are chosen, and the panels that follow them. All recognition happens on the server.
import { addControls } from "./controls.js";
import { counted, element, partsOf, say, sayOrHide } from "./dom.js";
import { Gallery } from "./gallery.js";
import { Guess } from "./guess.js";
import { Live } from "./live.js";
import { LookUp } from "./look_up.js";
import { thisTab } from "./memory.js";
import { Practice } from "./practice.js";
import { Progress } from "./progress.js";
import { Quiz } from "./quiz.js";
import { ask } from "./requests.js";
import { Tabs } from "./tabs.js";
import { Teaching } from "./teaching.js";
import { Transcript } from "./transcript.js";
import { Undo } from "./undo.js";
import { Upload } from "./upload.js";
import { Viewer } from "./viewer.js";

const RETRY_MS = 2000;

export async function mount(container, gradio) {
  const offer = await ask("models").catch(() => null);
  if (offer) new App(container.querySelector(".hs-live"), gradio, offer);
  else setTimeout(() => mount(container, gradio), RETRY_MS);
}

class App {
  constructor(root, gradio, offer) {
    const parts = partsOf(root), link = new URLSearchParams(location.search);
    Object.assign(this, { root, parts, offer, lesson: link.get("lesson"), listed: link.get("vocabulary") ?? "" });
    const asked = link.get("model") ?? thisTab.get("model");
    this.chosen = this.find(asked)?.name ?? offer.default;
    addControls(root);
    this.undo = new Undo(parts);
    this.viewer = new Viewer(parts);
    this.progress = new Progress(this);
    this.transcript = new Transcript(this);
    this.teaching = new Teaching(this);
    this.upload = new Upload(this, gradio);
    this.live = new Live(this);
    // Each may have show(), for a new tab or model, hear(message), and interrupt(reason), for a lost camera or server.
    this.panels = [this.live, this.transcript, this.teaching, this.upload, this.progress, ...[Guess, LookUp, Practice, Quiz, Gallery].map((Panel) => new Panel(this))];
    this.tabs = new Tabs(parts, (mode) => this.setMode(mode));
    parts.model.onchange = () => this.choose(parts.model.value);
    parts.model.onfocus = () => this.refreshModels();
    parts.unlimit.onclick = () => this.choose(this.chosen, "");
    this.listModels();
    this.setMode(this.tabs.has(link.get("tab")) ? link.get("tab") : this.lesson === null ? "read" : "practise");
    if (link.has("model") && !this.find(asked)) this.complain(`This server has no model called “${asked}”, so this is ${this.chosen}.`);
    root.hidden = false;
    root.dataset.ready = "";
  }

  find(name) {
    return this.offer.models.find((model) => model.name === name);
  }

  // Signs that move can only be looked up with a model of them, so that tab borrows the dictionary.
  get model() {
    const chosen = this.find(this.chosen);
    return (this.mode === "look-up" && !chosen.moves && this.find(this.offer.dictionary)) || chosen;
  }

  // What every request says about the model.
  get choice() {
    return { model: this.model.name, vocabulary: this.model.name === this.chosen ? this.listed : "" };
  }

  choose(name, listed = name === this.chosen ? this.listed : "") {
    Object.assign(this, { chosen: name, listed });
    this.setMode(this.mode);
  }

  setMode(mode) {
    this.root.dataset.mode = this.mode = mode;
    for (const node of this.root.querySelectorAll("[data-for]")) node.hidden = !node.dataset.for.split(" ").includes(mode);
    this.tabs.select(mode);
    this.parts.model.value = this.model.name;
    const words = this.choice.vocabulary.split(",").filter((word) => word.trim()).length;
    this.parts.limited.hidden = !words;
    say(this.parts.limitedText, `${this.model.moves ? "Limited to" : "Suggesting from"} a list of ${counted(words, "word")}.`);
    this.complain("");
    this.remember();
    this.tell("show");
  }

  setLesson(words) {
    this.lesson = words.trim() || null;
    this.parts.word.value = this.parts.quizWords.value = words;
    this.remember();
  }

  link(tab) {
    const fields = { model: this.chosen, vocabulary: this.listed || null, lesson: this.lesson, tab };
    const address = new URL(location);
    for (const [name, value] of Object.entries(fields)) value === null ? address.searchParams.delete(name) : address.searchParams.set(name, value);
    return address.href.replaceAll("%2C", ",");
  }

  remember() {
    thisTab.set("model", this.chosen);
    history.replaceState(history.state, "", this.link(this.mode));
  }

  async refreshModels() {
    const offer = await ask("models").catch(() => this.offer);
    if (JSON.stringify(offer) === JSON.stringify(this.offer) || !offer.models.some(({ name }) => name === this.chosen)) return;
    this.offer = offer;
    this.listModels();
  }

  listModels() {
    const title = ({ name, signs, moves }) => `${name} · ${counted(signs, moves ? "moving sign" : "handshape")}`;
    this.parts.model.replaceChildren(...this.offer.models.map((model) => element("option", title(model), { value: model.name })));
    this.parts.model.value = this.model.name;
  }

  tell(event, detail) {
    for (const panel of this.panels) panel[event]?.(detail);
  }

  complain(text) {
    sayOrHide(this.parts.error, text);
  }
}
