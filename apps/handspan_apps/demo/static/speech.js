const SCRIPTS = { Arabic: "ar", Hebrew: "he", Cyrillic: "ru", Greek: "el", Devanagari: "hi", Thai: "th", Hangul: "ko", Hiragana: "ja", Katakana: "ja", Han: "zh" };

export function speak(text, complain) {
  // Lower case, or a name would be spelled out.
  const speech = new SpeechSynthesisUtterance(text.toLowerCase());
  const script = Object.keys(SCRIPTS).find((name) => new RegExp(`\\p{Script=${name}}`, "u").test(text));
  speech.lang = SCRIPTS[script] ?? "en";
  // Some browsers' voices send the text to a server, so only those on this device are used.
  const voices = speechSynthesis.getVoices();
  speech.voice = voices.find((voice) => voice.localService && voice.lang.startsWith(speech.lang)) ?? null;
  const language = new Intl.DisplayNames("en", { type: "language" }).of(speech.lang);
  speech.onerror = ({ error }) => error === "interrupted" || complain(`This device has no ${language} voice of its own.`);
  if (voices.length && !speech.voice) return speech.onerror({});
  speechSynthesis.cancel();
  speechSynthesis.speak(speech);
}

// Browsers load their voices on the first request for them.
globalThis.speechSynthesis?.getVoices();
