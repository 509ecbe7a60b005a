// People as cards or rows. A click opens one, the boxes select, and Shift selects a range.

const TEXTS = { name: ".name", groups: ".groups", photos: ".photos", lastDay: ".last-day" };

function itemFor(person, template) {
  const item = template.content.firstElementChild.cloneNode(true);
  const find = (selector) => item.querySelector(selector);
  for (const [field, selector] of Object.entries(TEXTS)) find(selector).textContent = person[field];
  find(".external-id").textContent = person.externalId ? `ID ${person.externalId}` : "";
  Object.assign(find("a"), { href: person.address, title: person.name });
  find("input").ariaLabel = `Select ${person.name}`;
  find(".expired").hidden = !person.expired;
  find(".picture").dataset.initial = [...person.name][0].toUpperCase();
  if (person.picture) find("img").src = person.picture;
  else find("img").remove();
  return item;
}

export default function ({ data: { people, layout, selection }, parentElement, setStateValue, setTriggerValue }) {
  const list = parentElement.querySelector("ul");
  parentElement.querySelector(".people").className = `people ${layout}`;
  // The browser's selection is ahead of the server's while somebody clicks quickly, so it stays until it is replaced.
  if (selection && list.edition !== selection.edition) {
    Object.assign(list, { edition: selection.edition, selected: new Set(selection.ids) });
  }
  const content = JSON.stringify(people);
  if (list.content !== content) {
    list.replaceChildren(...people.map((person) => itemFor(person, parentElement.querySelector("template"))));
    Object.assign(list, { content, lastTicked: null });
  }
  const boxes = [...list.querySelectorAll("input")];
  const showSelection = () => boxes.forEach((box, row) => (box.checked = Boolean(list.selected?.has(people[row].id))));
  people.forEach(({ id }, row) => {
    boxes[row].parentElement.hidden = !selection;
    boxes[row].onclick = ({ shiftKey, target }) => {
      const from = shiftKey ? (list.lastTicked ?? row) : row;
      for (const person of people.slice(Math.min(from, row), Math.max(from, row) + 1)) {
        list.selected[target.checked ? "add" : "delete"](person.id);
      }
      list.lastTicked = row;
      showSelection();
      setStateValue("selection", { edition: list.edition, ids: [...list.selected] });
    };
    list.children[row].querySelector("a").onclick = (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      setTriggerValue("opened", id);
    };
  });
  showSelection();
}
