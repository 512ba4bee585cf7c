// Files go through Gradio's own upload and queue, which is how a Space is lent its GPU.
import { element, onFile, say } from "./dom.js";
import { Newest } from "./requests.js";

let waiting = null;

// Gradio calls this with page.py's answer, or with nothing if the server failed.
export function deliver(text) {
  const answer = text ? JSON.parse(text) : { error: "The server could not read it. Try again.", id: waiting?.id };
  if (waiting && answer.id === waiting.id) answer.error ? waiting.reject(new Error(answer.error)) : waiting.resolve(answer);
}

export class Upload {
  constructor(app, gradio) {
    const { parts, offer } = app;
    Object.assign(this, { app, parts, gradio, newest: new Newest(), count: 0 });
    const limits = `${offer.most_minutes} minutes and ${offer.most_megabytes} MB`;
    say(parts.uploadHint, `A JPEG, PNG, WebP, AVIF or HEIC picture, or a video or animation of up to ${limits}. It is deleted as soon as it has been read.`);
    onFile(parts.file, (file) => {
      const title = element("h2", file.name, { dir: "auto" });
      const notice = (text, kind) => parts.result.replaceChildren(title, element("p", text, { className: `hs-notice ${kind}` }));
      notice("Reading…", "hs-hint");
      const show = ({ html }) => {
        parts.result.innerHTML = html; // from views.py, which escapes every label
        parts.result.prepend(title);
      };
      this.newest.await(this.read(file), show, (text) => notice(text, "hs-error"));
    });
  }

  async read(file, options = {}) {
    const { app, gradio } = this, id = ++this.count;
    if (file.size > app.offer.most_megabytes * 2 ** 20) throw new Error(`That is larger than the limit of ${app.offer.most_megabytes} MB.`);
    const request = { id, ...app.choice, taught: app.teaching.usableFile, ...options };
    const { path } = await gradio.upload(file).catch(() => {
      throw new Error("It could not be uploaded. Try again in a moment.");
    });
    if (id !== this.count) throw new Error("Another file was chosen meanwhile.");
    waiting?.reject(new Error("Another file was chosen meanwhile."));
    return new Promise((resolve, reject) => {
      waiting = { id, resolve, reject };
      gradio.trigger("submit", { ...request, path });
    });
  }
}
