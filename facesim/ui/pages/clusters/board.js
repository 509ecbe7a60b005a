// Clusters as rows of faces. Rows are updated in place, so that an answer from the server never disturbs typing.

const SEARCH_DELAY_MS = 150;

function fromTemplate(board, name) {
  return board.root.querySelector(`.${name}-template`).content.firstElementChild.cloneNode(true);
}

function act(board, kind, number, details = {}) {
  board.lastAction = String(Math.random());
  board.send("action", { id: board.lastAction, kind, number, ...details });
}

function faceFor(board, cluster, { photo, file, picture }) {
  const face = fromTemplate(board, "face");
  const [pictureButton, viewButton] = face.querySelectorAll("button");
  const splits = cluster.faces.length > 1;
  face.querySelector("img").src = picture;
  pictureButton.classList.toggle("splits", splits);
  pictureButton.ariaLabel = splits ? `Split off the face in ${file}` : `The face in ${file}`;
  // The next face moves under the pointer, so the second click of a double click would split that off too.
  pictureButton.onclick = ({ detail }) => detail < 2 && act(board, splits ? "split" : "view", cluster.number, { photo });
  viewButton.ariaLabel = viewButton.title = `See the whole photo ${file}`;
  viewButton.onclick = () => act(board, "view", cluster.number, { photo });
  return face;
}

function showFaces(board, row, cluster) {
  const content = JSON.stringify([cluster.faces.map((face) => face.photo), cluster.hidden]);
  if (row.content === content) return;
  row.content = content;
  const faces = cluster.faces.map((face) => faceFor(board, cluster, face));
  if (cluster.hidden) {
    const more = document.createElement("button");
    more.className = "more";
    more.textContent = `${cluster.hidden} more`;
    more.onclick = () => act(board, "more", cluster.number);
    faces.push(more);
  }
  row.querySelector(".faces").replaceChildren(...faces);
}

function typedText(row) {
  return row.isEdited ? row.querySelector("input").value : "";
}

function showOptions(board, row) {
  const input = row.querySelector("input");
  const list = row.querySelector("ul");
  const isOpen = row.isOpen && board.data.search === typedText(row);
  const options = isOpen ? board.data.options : [];
  const content = JSON.stringify(options);
  if (list.content !== content) {
    list.content = content;
    row.options = options;
    row.highlighted = -1;
    list.replaceChildren(...options.map((option) => itemFor(board, row, option)));
  }
  list.hidden = !options.length;
  input.ariaExpanded = !list.hidden;
  [...list.children].forEach((item, position) => (item.ariaSelected = position === row.highlighted));
  input.ariaActiveDescendantElement = list.children[row.highlighted] ?? null;
}

function itemFor(board, row, option) {
  const item = document.createElement("li");
  const detail = document.createElement("small");
  detail.textContent = option.detail;
  item.role = "option";
  item.append(option.label, " ", detail);
  item.onclick = () => {
    enterName(board, row, option);
    focusNext(row);
  };
  return item;
}

function enterName(board, row, option) {
  const input = row.querySelector("input");
  clearTimeout(board.searchTimer);
  if (option) input.value = option.label;
  if (option || row.isEdited) act(board, "name", row.number, { member: option?.id, text: input.value });
  row.isEdited = false;
  row.isOpen = false;
  showOptions(board, row);
}

function focusNext(row) {
  let next = row.nextElementSibling;
  while (next?.matches(".named, .skipped")) next = next.nextElementSibling;
  if (!next) return;
  next.querySelector("input").focus({ preventScroll: true });
  next.scrollIntoView({ block: "nearest" });
}

function search(board, row) {
  row.isOpen = true;
  clearTimeout(board.searchTimer);
  board.searchTimer = setTimeout(() => {
    if (board.data.search !== typedText(row)) board.send("search", { text: typedText(row) });
  }, SEARCH_DELAY_MS);
  showOptions(board, row);
}

function onKey(board, row, event) {
  if (event.isComposing) return;
  if (event.key === "ArrowDown" || event.key === "ArrowUp") {
    event.preventDefault();
    if (!row.isOpen) search(board, row);
    const step = event.key === "ArrowDown" ? 1 : -1;
    row.highlighted = Math.max(-1, Math.min(row.highlighted + step, row.options.length - 1));
    showOptions(board, row);
    row.querySelector("ul").children[row.highlighted]?.scrollIntoView({ block: "nearest" });
  } else if (event.key === "Enter") {
    enterName(board, row, row.options[row.highlighted]);
    focusNext(row);
  } else if (event.key === "Escape") {
    row.isEdited = false;
    event.target.value = row.savedName;
    enterName(board, row);
  }
}

function newRow(board, number) {
  const row = fromTemplate(board, "row");
  Object.assign(row, { number, ariaLabel: `Cluster ${number}`, options: [], highlighted: -1 });
  const input = row.querySelector("input");
  input.ariaLabel = `Name of cluster ${number}`;
  input.onfocus = () => {
    input.select();
    search(board, row);
  };
  input.oninput = () => {
    row.isEdited = true;
    search(board, row);
  };
  input.onkeydown = (event) => {
    // Streamlit cannot see this field, and would take letters for its own shortcuts.
    event.stopPropagation();
    onKey(board, row, event);
  };
  // Looking a name up in another window must not enter half of it.
  input.onblur = () => document.hasFocus() && enterName(board, row);
  row.querySelector("ul").onmousedown = (event) => event.preventDefault();
  row.querySelector(".change button").onclick = () => act(board, "undo", number);
  return row;
}

function showText(element, text, holder = element) {
  element.textContent = text ?? "";
  holder.hidden = !text;
}

function update(board, row, cluster) {
  const find = (selector) => row.querySelector(selector);
  const { merging, answered } = board.data;
  const { number } = cluster;
  row.classList.toggle("named", cluster.isNamed);
  row.classList.toggle("skipped", cluster.isSkipped);
  row.classList.toggle("single", cluster.isSingle);
  row.classList.toggle("source", merging === number);
  showFaces(board, row, cluster);
  find(".size").textContent = cluster.isSingle ? `No. ${number}` : `No. ${number}, ${cluster.size}`;
  showText(find(".status"), cluster.status, find(".who"));
  find(".who img").hidden = !cluster.enrolledFace;
  if (cluster.enrolledFace) find(".who img").src = cluster.enrolledFace;
  showText(find(".refusal"), cluster.refusal);
  showText(find(".change span"), cluster.change, find(".change"));

  // While the server is behind the keyboard, its names are older than those in the fields.
  const input = find("input");
  const isBehind = board.lastAction && answered !== board.lastAction && row.savedName === cluster.name;
  if (!row.isEdited && !isBehind && input.value !== cluster.name) input.value = cluster.name;
  row.savedName = cluster.name;
  input.disabled = cluster.isSkipped;
  showOptions(board, row);

  const isTarget = merging !== null && merging !== number;
  find(".merge").hidden = merging === number || cluster.isSkipped;
  find(".merge").textContent = isTarget ? "Merge here" : "Merge";
  find(".merge").classList.toggle("target", isTarget);
  find(".merge").onclick = () => act(board, isTarget ? "merge" : "start merging", number);
  find(".skip").hidden = merging !== null || cluster.isSingle;
  find(".skip").textContent = cluster.isSkipped ? "Include" : "Skip";
  find(".skip").onclick = () => act(board, "skip", number, { isSkipped: !cluster.isSkipped });
}

export default function ({ data, parentElement, setTriggerValue }) {
  const board = parentElement.querySelector(".board");
  const isAnotherPage = board.data && board.data.start !== data.start;
  Object.assign(board, { data, root: parentElement, send: setTriggerValue });

  const list = board.querySelector(".rows");
  const numbers = new Set(data.rows.map((cluster) => cluster.number));
  for (const row of [...list.children]) {
    if (!numbers.has(row.number)) row.remove();
  }
  data.rows.forEach((cluster, position) => {
    if (list.children[position]?.number !== cluster.number) {
      list.insertBefore(newRow(board, cluster.number), list.children[position] ?? null);
    }
    update(board, list.children[position], cluster);
  });
  if (isAnotherPage) list.firstElementChild?.scrollIntoView({ block: "start" });

  const banner = board.querySelector(".merging");
  banner.hidden = data.merging === null;
  banner.querySelector("span").textContent = `Click “Merge here” on the same person as no. ${data.merging}.`;
  banner.querySelector("button").onclick = () => act(board, "stop merging", data.merging);
}
