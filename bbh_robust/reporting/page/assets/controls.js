// The choice of model, and the keyboard's way round the heat map.

const all = (selector, root = document) => [...root.querySelectorAll(selector)];

function chooseModel(model) {
  for (const panel of all("[data-model]")) panel.hidden = panel.dataset.model !== model;
  for (const button of all("[data-choose]")) button.setAttribute("aria-pressed", button.dataset.choose === model);
}

for (const chooser of all(".chooser")) {
  chooser.addEventListener("click", ({ target }) => target.dataset.choose && chooseModel(target.dataset.choose));
}
chooseModel("0");

const MOVES = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

// A heat map is one stop for the Tab key, or its hundreds of cells would bar the way to the rest of the page.
for (const grid of all(".heat")) {
  const cells = all("button", grid);
  let stop = cells[0];
  for (const cell of cells.slice(1)) cell.tabIndex = -1;
  grid.addEventListener("focusin", ({ target }) => {
    stop.tabIndex = -1;
    stop = target;
    stop.tabIndex = 0;
  });
  grid.addEventListener("keydown", (event) => {
    if (!(event.key in MOVES)) return;
    event.preventDefault();
    const [down, across] = MOVES[event.key];
    const cell = event.target.closest("td");
    grid.rows[cell.parentNode.rowIndex + down]?.cells[cell.cellIndex + across]?.querySelector("button")?.focus();
  });
}
