// The Signs tab. The server searches and pages, so the page never holds more than a few figures.
import { counted, enable, onClick, say } from "./dom.js";
import { ask, Newest } from "./requests.js";

export class Gallery {
  constructor(app) {
    const { parts } = app;
    Object.assign(this, { app, parts, newest: new Newest(), page: 1 });
    parts.search.oninput = () => this.load(1);
    parts.page.onchange = () => this.load(Math.round(parts.page.valueAsNumber) || 1);
    onClick(parts.previous, () => this.load(this.page - 1));
    onClick(parts.next, () => this.load(this.page + 1));
  }

  show() {
    const choice = JSON.stringify(this.app.choice);
    if (this.app.mode !== "signs") return;
    if (choice !== this.choice) {
      this.parts.gallery.replaceChildren();
      Object.assign(this, { choice, page: 1 });
    }
    this.load(this.page);
  }

  load(page) {
    const query = this.parts.search.value;
    this.newest.await(ask("signs", { ...this.app.choice, query, page }), (found) => this.render(found, query), (text) => this.app.complain(text));
  }

  render({ signs, total, page, pages, is_guess }, query) {
    const { app, parts } = this;
    this.page = parts.page.value = page;
    const own = app.teaching.signs.filter(({ label }) => label.toLowerCase().includes(query.trim().toLowerCase()));
    parts.gallery.replaceChildren(...[...(page === 1 ? own : []), ...signs].map((sign) => app.viewer.card(sign)));
    parts.gallery.classList.toggle("hs-small", !app.model.moves);
    const count = total + own.length, found = `${counted(count, "sign")}. Choose one to see it large.`;
    say(parts.signsHint, count && !is_guess ? found : `No sign is called “${query}”.${count ? " These are spelled much like it." : ""}`);
    say(parts.pageCount, `of ${pages}`);
    parts.pages.hidden = pages < 2;
    parts.page.max = pages;
    enable(parts.previous, page > 1);
    enable(parts.next, page < pages);
  }
}
