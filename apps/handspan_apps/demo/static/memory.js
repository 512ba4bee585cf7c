// What the browser keeps. Storage can be full, or blocked in a frame, and then the page works without it.
function memory(storage) {
  return {
    get(key, otherwise) {
      try {
        return JSON.parse(window[storage].getItem(`handspan-${key}`)) ?? otherwise;
      } catch {
        return otherwise;
      }
    },
    set(key, value) {
      try {
        window[storage].setItem(`handspan-${key}`, JSON.stringify(value));
        return true;
      } catch {
        return false;
      }
    },
  };
}

// The next person at a shared computer must not find the last one's text or signs.
export const thisTab = memory("sessionStorage");
export const thisBrowser = memory("localStorage");
