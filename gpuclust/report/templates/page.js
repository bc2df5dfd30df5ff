"use strict";

// Every name reaches the page through append(), as text, and never as markup.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

async function copy(button) {
  // The apostrophe keeps a spreadsheet from running a name such as =1+1.
  const text = button.dataset.copy.replace(/^(?=[=+@-])/gm, "'");
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // Pages served over plain HTTP, as on many lab servers, have no clipboard object.
    const area = element("textarea", { value: text });
    button.after(area);
    area.select();
    document.execCommand("copy");
    area.remove();
  }
  button.dataset.label ??= button.textContent;
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = button.dataset.label), 1200);
}

function save(button) {
  const picture = button.closest("figure").querySelector("img, canvas");
  element("a", { href: picture.src ?? picture.toDataURL(), download: button.dataset.save }).click();
}

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const direction = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
  const collator = new Intl.Collator("en", { numeric: true });
  const keyed = [...body.rows].map((row) => {
    const cell = row.cells[heading.cellIndex];
    return [(cell.dataset.value ?? cell.textContent).trim(), row];
  });
  keyed.sort(([a], [b]) =>
    !a || !b ? !a - !b : direction * (isNaN(a - b) ? collator.compare(a, b) : a - b),
  );
  body.append(...keyed.map(([, row]) => row));
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-copy]")) copy(target);
  else if (target.matches("[data-save]")) save(target);
  else if (target.matches(".sortable thead th")) sortBy(target);
});
document.addEventListener("keydown", ({ key, target }) => {
  if (key === "Enter" && target.matches("[tabindex]")) target.click();
});
for (const heading of document.querySelectorAll(".sortable thead th")) heading.tabIndex = 0;
