// Finding a sign: by making it, by a video of it, or by its word.
import { onFile, onSubmit, say } from "./dom.js";
import { Figure } from "./figure.js";
import { ask, Newest } from "./requests.js";

const HOW = "Type a word to see it signed. Or start the camera, sit back so that your shoulders show, make the sign once, and lower your hands.";

export class LookUp {
  constructor(app) {
    const { parts } = app;
    Object.assign(this, { app, parts, newest: new Newest(), replay: new Figure(parts.replay) });
    parts.lookUpWord.oninput = () => this.search();
    onSubmit(parts.lookUpForm, () => parts.matches.querySelector("button")?.click());
    onFile(parts.lookUpFile, (file) => {
      this.list("", [], `Reading ${file.name}…`);
      this.newest.await(app.upload.read(file, { look_up: true }), (found) => this.found(found), (text) => this.list("", [], `${file.name}: ${text}`));
    });
  }

  show() {
    const choice = JSON.stringify(this.app.choice);
    if (this.app.mode !== "look-up" || choice === this.choice) return;
    this.choice = choice;
    this.search();
  }

  // Reaching for the mouse looks like a sign, and must not take the results away.
  hear({ look_up }) {
    const { viewer, matches, lookUpWord } = this.parts;
    const isBusy = viewer.open || (matches.children.length && performance.now() - this.typedAt < 3000);
    if (!look_up || this.app.mode !== "look-up" || isBusy) return;
    this.newest.count++;
    lookUpWord.value = "";
    this.found(look_up);
  }

  search() {
    const query = this.parts.lookUpWord.value.trim();
    this.typedAt = performance.now();
    const answer = query ? ask("signs", { ...this.app.choice, query }) : Promise.resolve(null);
    const title = ({ is_guess }) => (is_guess ? `No sign is called “${query}”` : `Signs for “${query}”`);
    this.newest.await(answer, (found) => this.list(found ? title(found) : "", found?.signs ?? [], HOW), (text) => this.app.complain(text));
  }

  found({ replay, matches, is_known }) {
    const nearest = is_known ? `It is most like “${matches[0].label}”.` : "Nothing is a close match.";
    this.list("The nearest signs", matches, `This is what was seen of your sign. ${nearest} Compare it with those below.`, replay);
  }

  list(title, signs, hint, replay = null) {
    const { app, parts } = this;
    const own = (sign) => ({ ...app.teaching.signs.find(({ label }) => label === sign.label && !sign.variants.length), confidence: sign.confidence });
    parts.matches.replaceChildren(...signs.map((sign) => app.viewer.card({ ...sign, ...own(sign) })));
    parts.matchesBar.hidden = !title;
    parts.replay.hidden = !replay;
    this.replay.show(replay);
    say(parts.matchesTitle, title);
    say(parts.lookUpHint, app.model.moves ? hint : "This server has no model of moving signs, so only typing works here.");
  }
}
