// Small faces, each with a caption.

function itemFor(tile, template) {
  const item = template.content.firstElementChild.cloneNode(true);
  item.title = `${tile.caption}\n${tile.hint}`.trim();
  item.querySelector("img").src = tile.picture;
  item.querySelector(".title").textContent = tile.title;
  item.querySelector(".caption").textContent = tile.caption;
  return item;
}

export default function ({ data: tiles, parentElement }) {
  const list = parentElement.querySelector("ul");
  const content = JSON.stringify(tiles);
  if (list.content === content) return;
  const template = parentElement.querySelector("template");
  list.replaceChildren(...tiles.map((tile) => itemFor(tile, template)));
  list.content = content;
}
