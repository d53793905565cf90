import { drawLines } from "./charts.js";
import { compare } from "./compare.js";
import { explore } from "./explore.js";
import { join } from "./join.js";
import { enableTables } from "./tables.js";

enableTables();
for (const figure of document.querySelectorAll("figure")) {
  if (figure.dataset.lines) drawLines(figure);
}
if (document.body.dataset.part === "explore") explore();
if (document.body.dataset.part === "compare") compare();
if (document.body.dataset.part === "join") join();

for (const button of document.querySelectorAll(".copy")) {
  button.addEventListener("click", async () => {
    const text = button.previousElementSibling ?? button;
    // Selected too, for a browser that denies the clipboard.
    getSelection()?.selectAllChildren(text);
    const copied = await navigator.clipboard?.writeText(text.textContent ?? "").then(
      () => true,
      () => false,
    );
    button.textContent = copied ? "Copied" : "Selected";
  });
}
