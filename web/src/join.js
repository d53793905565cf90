// The board's "Take part" page.
import { find, make } from "./dom.js";

/** @typedef {{submit_url: string, prompt: string}} Link */
/** @typedef {{state?: string, error?: string, rank?: number | null, id?: number, test?: string, tags?: string[], withdraw_url?: string}} Answer */

const BETWEEN_POLLS_MS = 2000;

/**
 * @param {string} path
 * @param {string} [body] makes it a POST
 * @returns {Promise<Answer & Partial<Link>>}
 */
async function call(path, body) {
  try {
    const reply = await fetch(path, body === undefined ? {} : { method: "POST", body });
    return reply.status === 413 ? { error: "that is too long. Paste only the result." } : await reply.json();
  } catch {
    return { error: "the board could not be reached." };
  }
}

// The link names the public address, which need not be the one that this page came by.
/** @param {Link} link */
const pathOf = (link) => `api/submit/${link.submit_url.split("/").at(-1)}`;

export function join() {
  const who = find(HTMLFormElement, "#who");
  const state = find(HTMLElement, "#state");
  /** @type {Link | null} */
  let link = null;

  /** @param {Link | null} held */
  const hold = (held) => {
    link = held;
    sessionStorage.link = JSON.stringify(held);
    find(HTMLElement, "#waiting").hidden = !held;
    find(HTMLElement, "#prompt").textContent = held?.prompt ?? "";
    find(HTMLElement, "#command").textContent = held ? `tokdyno rig --submit ${held.submit_url}` : "";
    state.textContent = held ? "Waiting for your result…" : "";
  };

  /** @param {Answer} answer */
  const show = (answer) => {
    if (answer.state === "done" || answer.state === "unknown") hold(null);
    if (answer.withdraw_url) {
      const place = answer.rank
        ? `You are number ${answer.rank} in test ${answer.test}.`
        : `Received, but not ranked: ${answer.tags?.join(", ")}.`;
      state.replaceChildren(
        make("b", {}, place),
        " ",
        make("a", { href: `run/${answer.id}` }, "See your run"),
        ". Keep ",
        make("a", { href: answer.withdraw_url }, "this link"),
        " to withdraw it.",
      );
    } else if (answer.error) {
      state.textContent = `Not done: ${answer.error}`;
    }
    state.scrollIntoView({ block: "nearest" });
  };

  const newLink = async () => {
    const answer = await call("api/links", JSON.stringify(Object.fromEntries(new FormData(who))));
    if (answer.submit_url && answer.prompt) hold({ submit_url: answer.submit_url, prompt: answer.prompt });
    else show(answer);
  };

  who.onsubmit = (event) => {
    event.preventDefault();
    newLink();
  };
  find(HTMLFormElement, "#paste").onsubmit = async (event) => {
    event.preventDefault();
    if (!link && who.reportValidity()) await newLink();
    if (link) show(await call(pathOf(link), find(HTMLTextAreaElement, "textarea").value));
  };

  hold(JSON.parse(sessionStorage.link ?? "null"));
  setInterval(async () => {
    const asked = link;
    const answer = asked ? await call(pathOf(asked)) : {};
    if (asked === link && answer.state && answer.state !== "waiting") show(answer);
  }, BETWEEN_POLLS_MS);
}
