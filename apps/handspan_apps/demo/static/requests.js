// Questions to routes.py. Each throws an Error whose message is a sentence for the visitor.
export async function ask(path, body) {
  const json = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`/handspan/${path}`, body && json).catch(() => {
    throw new Error("The server cannot be reached. Try again in a moment.");
  });
  const answer = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(answer.error ?? `The server could not answer (${response.status}).`);
  return answer;
}

// For a panel whose answers may overtake each other: only the newest is shown.
export class Newest {
  count = 0;

  async await(promise, onAnswer, onError) {
    const turn = ++this.count;
    const [answer, error] = await promise.then((value) => [value], (reason) => [null, reason]);
    if (turn === this.count) error ? onError(error.message) : onAnswer(answer);
  }
}
