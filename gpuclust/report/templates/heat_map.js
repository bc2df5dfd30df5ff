"use strict";

function shorten(name, most) {
  const head = (most - 1) >> 1;
  return name.length <= most ? name : `${name.slice(0, head)}…${name.slice(head + 1 - most)}`;
}

// A canvas of one bicluster's levels. Its first `inside` columns are the bicluster's own.
function heatMap(data, bicluster, inside) {
  const [WIDTH, TOP, GAP, STRIP, SHARPNESS, MISSING] = [1070, 24, 12, 14, 2, 255];
  const genes = bicluster.rows.map((place) => data.genes[place]);
  const conditions = bicluster.columns.map((place) => data.conditions[place]);
  const cells = Uint8Array.from(atob(bicluster.levels), (letter) => letter.charCodeAt(0));
  const colours = data.colours.map((rgb) => `rgb(${rgb})`);
  const canvas = element("canvas", { role: "img", ariaLabel: "Heat map of the bicluster" });
  const pen = canvas.getContext("2d");

  const font = (size, weight = "") => (pen.font = `${weight} ${size}px Arial, sans-serif`);
  const widest = (names, size, most) => {
    font(size);
    return Math.ceil(Math.max(0, ...names.map((name) => pen.measureText(shorten(name, most)).width)));
  };
  const box = (colour, ...place) => {
    pen.fillStyle = colour;
    pen.fillRect(...place);
  };
  const write = (text, x, y, align = "left") => {
    Object.assign(pen, { fillStyle: "#22272e", textAlign: align, textBaseline: "middle" });
    pen.fillText(text, x, y);
  };

  const high = Math.max(9, Math.min(18, Math.floor(480 / genes.length)));
  const geneType = Math.min(12, high);
  const titles = data.tracks.map((track) => track.title);
  const left = Math.max(widest(genes, geneType, 34), widest(titles, 11, 20)) + 8;
  const keyNames = data.tracks.flatMap((track) => [track.title, ...track.key.map(([name]) => name)]);
  const keyWidth = Math.max(100, widest([data.meaning, ...keyNames], 11, 24) + 20);
  const room = WIDTH - left - GAP - keyWidth - 16;
  const wide = Math.min(22, Math.floor((room / conditions.length) * SHARPNESS) / SHARPNESS);
  const conditionType = Math.min(11, wide + 0.5);
  const x = (column) => left + column * wide + (column >= inside ? GAP : 0);
  const right = x(conditions.length - 1) + wide;
  const bottom = TOP + genes.length * high;
  const namesTop = bottom + 6 + data.tracks.length * STRIP;
  const width = Math.max(right + 16 + keyWidth, 420);
  const height = Math.max(
    namesTop + widest(conditions, conditionType, 46) + 8,
    TOP + 70 + 15 * keyNames.length + 8 * titles.length,
  );
  Object.assign(canvas, { width: width * SHARPNESS, height: height * SHARPNESS });
  canvas.style.width = `${width}px`;
  pen.scale(SHARPNESS, SHARPNESS);
  box("#fff", 0, 0, width, height);

  font(geneType);
  genes.forEach((gene, row) => {
    write(shorten(gene, 34), left - 5, TOP + (row + 0.55) * high, "right");
    conditions.forEach((_, column) =>
      box(colours[cells[row * conditions.length + column]], x(column), TOP + row * high, wide, high),
    );
  });
  font(conditionType);
  conditions.forEach((condition, column) => {
    pen.save();
    pen.translate(x(column) + wide / 2, namesTop);
    pen.rotate(-Math.PI / 2);
    write(shorten(condition, 46), 0, 0, "right");
    pen.restore();
  });
  font(12, "bold");
  write(inside * wide > 100 ? "In the bicluster" : "In", left, 9);
  box("#22272e", left, TOP - 6, inside * wide, 3);
  if (inside < conditions.length) {
    font(12);
    write("Other conditions", x(inside), 9);
    box("#b4b8bc", x(inside), TOP - 6, right - x(inside), 3);
  }

  const keyLeft = right + 16;
  font(11);
  write(data.meaning, keyLeft, TOP + 6);
  colours.slice(0, MISSING).forEach((colour, step) =>
    box(colour, keyLeft + (96 * step) / MISSING, TOP + 16, 1, 10),
  );
  write(`−${data.limit}`, keyLeft, TOP + 35);
  write("0", keyLeft + 48, TOP + 35, "center");
  write(`${data.limit}`, keyLeft + 96, TOP + 35, "right");
  let y = TOP + 42;
  data.tracks.forEach((track, row) => {
    const top = bottom + 4 + row * STRIP;
    bicluster.columns.forEach((place, column) => box(track.colours[place], x(column), top, wide, STRIP - 2));
    write(shorten(track.title, 20), left - 5, top + STRIP / 2, "right");
    font(11, "bold");
    write(shorten(track.title, 24), keyLeft, (y += 23));
    font(11);
    for (const [name, colour] of track.key) {
      write(shorten(name, 24), keyLeft + 15, (y += 15));
      box("#d9dcdf", keyLeft - 1, y - 7, 12, 12);
      box(colour, keyLeft, y - 6, 10, 10);
    }
  });

  canvas.addEventListener("mousemove", ({ offsetX, offsetY }) => {
    const zoom = width / canvas.clientWidth;
    const row = Math.floor((offsetY * zoom - TOP) / high);
    const column = conditions.findIndex((_, c) => offsetX * zoom >= x(c) && offsetX * zoom < x(c) + wide);
    const cell = genes[row] === undefined || column < 0 ? null : cells[row * conditions.length + column];
    const level = ((2 * cell) / (MISSING - 1) - 1) * data.limit;
    const beyond = Math.abs(level) === data.limit ? " or beyond" : "";
    const value = cell === MISSING ? "missing" : level.toPrecision(2) + beyond;
    const id = data.ids?.[bicluster.rows[row]] ?? genes[row];
    const gene = id === genes[row] ? id : `${genes[row]} (${id})`;
    canvas.title = cell === null ? "" : `${gene}\n${conditions[column]}\n${value}`;
  });
  return canvas;
}
