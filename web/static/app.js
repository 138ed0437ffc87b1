// Every page works without this. It spares reloads, and adds copying.
import { dropDraft } from "./drafts.js";
import { pasted, restoreDraft, submit, typed } from "./forms.js";
import { follow } from "./live.js";
import { fade, toast } from "./page.js";

/** @param {string} text */
async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    toast("Copied.");
  } catch {
    toast("The browser did not allow copying. Select the text and copy it yourself.", { problem: true });
  }
}

document.addEventListener("submit", submit);
document.addEventListener("input", typed);
document.addEventListener("paste", pasted);
document.addEventListener("click", (event) => {
  const pressed = event.target instanceof Element ? event.target.closest("[data-copy], [data-discard]") : null;
  if (pressed?.hasAttribute("data-discard")) dropDraft();
  else if (pressed) copy(pressed.getAttribute("data-copy") ?? "");
});
document.addEventListener("mouseover", (event) => {
  if (event.target instanceof HTMLTimeElement && event.target.dateTime) {
    event.target.title = new Date(event.target.dateTime).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long" });
  }
});
// Going back can bring a page back as it was left: in the middle of a post.
addEventListener("pageshow", () => document.querySelector("[aria-busy]")?.removeAttribute("aria-busy"));

document.querySelectorAll(".toast").forEach((note) => fade(note, 5000));
restoreDraft();
follow();
