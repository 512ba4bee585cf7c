// What the browser keeps for one link: who is recording, and their takes if the server cannot keep those.

export class Identity {
  constructor(token) {
    this.key = `handspan-collect-${token}`;
    // A personal link holds for its tab alone, and leaves the address bar so that it is not passed on by mistake.
    if (location.hash.length > 1) {
      sessionStorage.setItem(this.key, JSON.stringify({ secret: location.hash.slice(1), name: "" }));
      history.replaceState(null, "", location.pathname);
    }
    this.storage = sessionStorage.getItem(this.key) ? sessionStorage : localStorage;
    const secret = [...crypto.getRandomValues(new Uint8Array(16))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
    Object.assign(this, JSON.parse(this.storage.getItem(this.key)) ?? { secret, name: "" });
  }

  get personalLink() {
    return `${location.origin}${location.pathname}#${this.secret}`;
  }

  // Having a name means having agreed.
  agreeAs(name) {
    this.name = name;
    this.storage.setItem(this.key, JSON.stringify({ secret: this.secret, name }));
  }

  async forget() {
    this.name = "";
    this.storage.removeItem(this.key);
    await window.caches?.delete(this.key + this.secret);
  }

  async keepTake(name, file) {
    await (await caches.open(this.key + this.secret)).put(`/takes/${name}`, new Response(JSON.stringify(file)));
  }

  async hasTakes() {
    return Boolean(await window.caches?.has(this.key + this.secret));
  }

  async takesAsFile() {
    const responses = await (await caches.open(this.key + this.secret)).matchAll();
    const files = await Promise.all(responses.map((response) => response.json()));
    return new Blob([JSON.stringify({ ...files[0], examples: files.flatMap((file) => file.examples) })], { type: "application/json" });
  }
}
