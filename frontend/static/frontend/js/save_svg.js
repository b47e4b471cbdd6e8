// Downloads a picture as a file that needs neither the page's styles nor its links.
const PAINT = ["fill", "stroke", "stroke-width", "stroke-dasharray", "color"];
const TYPE = ["font-family", "font-size", "font-weight", "text-anchor"];

function setAttributes(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
}

export function saveSvg(svg, { width, height }, name) {
  const copy = svg.cloneNode(true);
  const copies = copy.querySelectorAll("*");
  svg.querySelectorAll("*").forEach((node, index) => {
    if (node.matches("a")) copies[index].removeAttribute("href");
    if (node.closest("defs") || !node.matches("rect, path, text, use")) return;
    const style = getComputedStyle(node);
    for (const property of [...PAINT, ...TYPE]) copies[index].setAttribute(property, style.getPropertyValue(property));
  });
  const ground = document.createElementNS(svg.namespaceURI, "rect");
  setAttributes(ground, { width, height, fill: getComputedStyle(svg).backgroundColor });
  copy.prepend(ground);
  setAttributes(copy, { width, height, viewBox: `0 0 ${width} ${height}` });

  const file = new Blob([new XMLSerializer().serializeToString(copy)], { type: "image/svg+xml" });
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: `${name}.svg` }).click();
}
