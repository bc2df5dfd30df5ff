const data = JSON.parse(document.getElementById("data").textContent);
const rows = [...document.querySelectorAll("#list tbody tr")];
const count = (number) => number.toLocaleString("en");

function button(label, dataset, properties = {}) {
  const node = element("button", properties, label);
  Object.assign(node.dataset, dataset);
  return node;
}

function memberList(title, names, codes, sign, ids) {
  const listed = codes.filter((code) => code * sign > 0);
  if (!listed.length) return "";
  const lines = (all) => listed.map((code) => all[Math.abs(code) - 1]).join("\n");
  const text = lines(names);
  return element("div", {},
    element("h4", {}, `${title} (${count(listed.length)})`, element("span", {},
      button("Copy", { copy: text }), " ", ids ? button("Copy ids", { copy: lines(ids) }) : "")),
    element("textarea", { value: text, readOnly: true, ariaLabel: title }),
  );
}

function picture(number, bicluster) {
  if (!bicluster.levels) {
    return element("p", { className: "note" }, "Heat maps are kept for the best biclusters only.");
  }
  const own = new Set(bicluster.conditions.map((code) => Math.abs(code) - 1));
  const inside = bicluster.columns.filter((place) => own.has(place)).length;
  const part = (shown, all, what) => (shown < all ? `${shown} of its ${count(all)}` : `its ${all}`) + what;
  const others = bicluster.columns.length - inside;
  const thinned = bicluster.rows.length < bicluster.genes.length || inside < own.size;
  return element("figure", {},
    heatMap(data, bicluster, inside),
    element("figcaption", {},
      `This shows ${part(bicluster.rows.length, bicluster.genes.length, " genes")} under ` +
        part(inside, own.size, " conditions") +
        (thinned ? ", picked evenly from strong to weak" : "") +
        (others ? `, beside ${others} conditions outside it` : "") +
        ". Grey is missing. Point at a cell for its value. ",
      button("Save as PNG", { save: `bicluster_${number}.png` }, { className: "link" }),
    ),
  );
}

function enrichment({ terms, term_count: all }) {
  if (!data.enriched) {
    return [element("p", { className: "note" },
      "To see which functions these genes share, run ",
      element("code", {}, "gpuclust enrich FOLDER --gene-sets FILE.gmt"),
    )];
  }
  if (!terms) return [element("h4", {}, "Enrichment"), "No gene set is significantly over-represented."];
  const line = (tag, cells) =>
    element("tr", {}, ...cells.map((cell, i) => element(tag, { className: i > 1 ? "number" : "" }, cell)));
  const named = (name, id) => element("span", {}, `${name} `, element("span", { className: "quiet" }, id));
  return [
    element("h4", {}, all > terms.length ? `Enrichment: ${terms.length} of ${count(all)} sets, the best for each direction` : "Enrichment"),
    element("div", { className: "scroll" }, element("table", {},
      element("thead", {}, line("th", ["Gene set", "Genes tested", "In the set", "Among all measured", "Fold", "q (FDR)"])),
      element("tbody", {}, ...terms.map(([name, id, ...rest]) => line("td", [named(name, id), ...rest]))),
    )),
  ];
}

function neighbours(bicluster) {
  const shared = (ours, theirs) => {
    const held = new Set(ours.map(Math.abs));
    return count(theirs.filter((code) => held.has(Math.abs(code))).length);
  };
  const links = (bicluster.neighbours ?? []).flatMap((number, place) => {
    const other = data.biclusters[number - 1];
    return [
      place ? "; " : "Shares genes × conditions with ",
      button(`bicluster ${number}`, { bicluster: number }, { className: "link" }),
      ` (${shared(bicluster.genes, other.genes)} × ${shared(bicluster.conditions, other.conditions)})`,
    ];
  });
  return links.length ? element("p", { className: "note" }, ...links, ".") : "";
}

function show(number) {
  rows.forEach((row, place) => row.classList.toggle("chosen", place + 1 === number));
  const bicluster = data.biclusters[number - 1];
  const detail = document.getElementById("detail");
  if (!bicluster) {
    detail.replaceChildren(element("h3", {}, `Bicluster ${number}`), "Its members are in members.tsv.");
    return;
  }
  const { genes, conditions } = bicluster;
  detail.replaceChildren(
    element("h3", {}, `Bicluster ${number}: ${count(genes.length)} genes under ${count(conditions.length)} conditions`),
    picture(number, bicluster),
    element("div", { className: "lists" },
      memberList(data.signed ? "Genes up" : "Genes", data.genes, genes, 1, data.ids),
      memberList("Genes down", data.genes, genes, -1, data.ids),
      memberList("Conditions", data.conditions, conditions, 1),
      memberList("Opposite conditions", data.conditions, conditions, -1),
    ),
    neighbours(bicluster),
    ...enrichment(bicluster),
  );
}

// A whole name finds only itself, so that RPL1 does not bring up RPL10 to RPL19 as well.
function search(query) {
  const wanted = query.trim().toLowerCase();
  const names = [data.genes, data.conditions, data.ids ?? []].map((list) => list.map((name) => name.toLowerCase()));
  const whole = names.some((list) => list.includes(wanted));
  const [genes, conditions, ids] = names.map((list) =>
    list.map((name) => (whole ? name === wanted : name.includes(wanted))),
  );
  const holds = (codes, hits) => codes?.some((code) => hits[Math.abs(code) - 1]);
  const says = (text) => text.toLowerCase().includes(wanted);
  rows.forEach((row, place) => {
    const bicluster = data.biclusters[place] ?? {};
    row.hidden = !(
      holds(bicluster.genes, genes) ||
      holds(bicluster.genes, ids) ||
      holds(bicluster.conditions, conditions) ||
      bicluster.terms?.some(([name, id]) => says(`${name} ${id}`)) ||
      [...row.querySelectorAll("td:not(.number)")].some((cell) => says(cell.textContent))
    );
  });
  const found = rows.filter((row) => !row.hidden);
  document.getElementById("shown").textContent = `${found.length} of ${rows.length} shown`;
  if (found.length && !found.some((row) => row.matches(".chosen"))) show(+found[0].dataset.bicluster);
}

document.addEventListener("click", ({ target }) => {
  const chosen = target.closest("[data-bicluster]");
  if (chosen) show(+chosen.dataset.bicluster);
});
document.getElementById("search").addEventListener("input", ({ target }) => search(target.value));
search("");
