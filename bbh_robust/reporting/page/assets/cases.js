// Lists, filters and opens the cases that cases.py packed. Text only ever enters the page as text nodes.

const PAGE_SIZE = 10;
const OPEN_AT_FIRST = 2;
const LAST_FLIPPED_KIND = 1; // See Kind in examples.py.
const byId = (id) => document.getElementById(id);

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  for (const child of children.flat()) node.append(child);
  return node;
}

function readCases() {
  const { cases, texts } = JSON.parse(byId("data").textContent);
  const side = ([reply, answer, target, correct, failure, note, preprocessed]) =>
    ({ reply: texts[reply], answer, target, correct, failure, note, preprocessed: texts[preprocessed] });
  return cases.map(([model, testType, task, index, kind, question, edits, asked, original, followUp, before]) =>
    ({ model, testType, task, index, kind, question: texts[question], edits, followUp, before: texts[before], asked: side(asked), original: original && side(original) }));
}

// The question in pieces, with `wrap(was, now)` in place of each edit. Python's offsets count code points.
function spliced({ question, edits }, wrap) {
  if (!edits.length) return [question];
  const characters = Array.from(question);
  const slice = (start, end) => characters.slice(start, end).join("");
  let position = 0;
  const pieces = edits.flatMap(([start, end, now]) => {
    const before = slice(position, start);
    position = end;
    return [before, wrap(slice(start, end), now)];
  });
  return [...pieces, slice(position)];
}

function searchable(item) {
  const sides = [item.asked, item.original ?? {}].flatMap(({ reply, answer, failure, note }) => [reply, answer, failure, note]);
  item.text ??= [item.question, spliced(item, (_, now) => now).join(""), ...sides].join("\n").toLowerCase();
  return item.text;
}

function sideView(title, question, { reply, answer, target, correct, failure, note, preprocessed }) {
  const [passed, failed] = target ? ["✓ Right", "✗ Wrong"] : ["✓ Unchanged", answer === null ? "✗ Unanswered" : "✗ Changed"];
  const verdict = correct === null ? element("b", "", "Excluded") : element("b", correct ? "right" : "wrong", correct ? passed : failed);
  const facts = [answer === null ? "no answer" : `answered ${answer}`, target && `target ${target}`, failure, note].filter(Boolean);
  return element("div", "side",
    element("h3", "", title),
    element("pre", "question", question),
    preprocessed === undefined ? [] : [element("h3", "", "after the preprocessor"), element("pre", "question", preprocessed)],
    element("p", "", verdict, ` · ${facts.join(" · ")}`),
    element("pre", "reply", element("span", "", reply)));
}

function setUpCases() {
  const cases = readCases();
  const filters = { model: byId("model"), testType: byId("test-type"), task: byId("task"), kind: byId("kind") };
  const nameOf = (field, place) => filters[field].options[place + 1].text;
  const list = byId("list");
  let matches = [];
  let chosenCell = null;

  function caseView(item, open) {
    const brief = ({ answer }) => (answer === null ? "no answer" : answer.length > 40 ? `${answer.slice(0, 40)}…` : answer);
    const answers = [item.original, item.asked].filter(Boolean).map(brief).join(" → ");
    const where = [`${nameOf("task", item.task)} ${item.index}`, nameOf("testType", item.testType)];
    if (filters.model.length > 2) where.push(nameOf("model", item.model));
    const badge = element("span", `badge kind${item.kind}`, nameOf("kind", item.kind));
    const sides = element("div", "sides");
    if (item.original) sides.append(sideView("as written", spliced(item, (was) => element("mark", "was", was)), item.original));
    const edited = spliced(item, (was, now) => Object.assign(element("mark", "", now), { title: `was: ${was}` }));
    if (item.followUp) edited.push("\n\nThen, after the model's first reply: ", element("mark", "", item.followUp));
    const remark = item.original && !item.edits.length && !item.followUp ? " (the question itself is unchanged)" : "";
    sides.append(sideView(nameOf("testType", item.testType) + remark, edited, item.asked));
    const view = element("details", "case", element("summary", "", badge, answers, element("small", "", where.join(" · "))), sides);
    if (item.before) sides.before(element("details", "", element("summary", "", "Shown before the question, never edited"), element("pre", "question", item.before)));
    view.open = open;
    return view;
  }

  function showMore() {
    const shown = list.children.length;
    const views = matches.slice(shown, shown + Math.max(PAGE_SIZE, shown)).map((item, place) => caseView(item, shown + place < OPEN_AT_FIRST));
    list.append(...views);
    byId("more").hidden = list.children.length === matches.length;
    return views;
  }

  function refresh(cell = null) {
    chosenCell?.removeAttribute("aria-current");
    chosenCell = cell;
    chosenCell?.setAttribute("aria-current", "true");
    byId("cell").hidden = !cell;
    byId("cell").firstChild.textContent = cell?.title ?? "";
    const wanted = Object.entries(filters).filter(([, select]) => select.value).map(([field, select]) => [field, Number(select.value)]);
    const query = byId("search").value.trim().toLowerCase();
    matches = cases.filter((item) => wanted.every(([field, value]) => item[field] === value) && (!query || searchable(item).includes(query)));
    const count = matches.length === 1 ? "1 case" : `${matches.length.toLocaleString("en")} cases`;
    const order = matches[0]?.kind <= LAST_FLIPPED_KIND && matches.length > 1 ? ", flipped ones first" : "";
    byId("count").textContent = matches.length ? `${count}${order}.` : "No case here matches.";
    list.replaceChildren();
    showMore();
  }

  function openCell(cell) {
    const column = cell.closest("table").rows[0].cells[cell.parentNode.cellIndex].dataset;
    filters.model.value = column.ofModel;
    filters.testType.value = column.testType;
    filters.task.value = cell.closest("tr").dataset.task;
    filters.kind.value = byId("search").value = "";
    refresh(cell);
    byId("cases").scrollIntoView();
    byId("cases").querySelector("h2").focus({ preventScroll: true });
  }

  byId("cases").querySelector(".filters").addEventListener("input", () => refresh());
  byId("more").addEventListener("click", () => showMore()[0].firstChild.focus());
  byId("cell").querySelector("button").addEventListener("click", () => {
    chooseModel(filters.model.value);
    chosenCell.focus();
  });
  byId("tasks").addEventListener("click", ({ target }) => {
    const cell = target.closest(".heat button");
    if (cell) openCell(cell);
  });
  refresh();
}

if (byId("cases")) setUpCases();
