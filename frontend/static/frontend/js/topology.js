// Pan, zoom and search for the topology. It moves the SVG's viewBox and nothing else.
import { saveSvg } from "./save_svg.js";

const LEAST_READABLE = 0.62;

function start(frame) {
  const svg = frame.querySelector("svg.topology");
  const whole = { width: svg.viewBox.baseVal.width, height: svg.viewBox.baseVal.height };
  const boxes = [...svg.querySelectorAll(".box")];
  const search = frame.querySelector("[type=search]");
  const view = { x: 0, y: 0, scale: 1 };

  function show() {
    const size = [svg.clientWidth / view.scale, svg.clientHeight / view.scale];
    svg.setAttribute("viewBox", [view.x, view.y, ...size].join(" "));
  }

  function fit(area = { x: 0, y: 0, ...whole }, least = 0) {
    const needed = Math.min(svg.clientWidth / area.width, svg.clientHeight / area.height, 1.15);
    view.scale = Math.max(needed, least);
    view.x = area.x + (area.width - svg.clientWidth / view.scale) / 2;
    view.y = area.y + Math.min(0, (area.height - svg.clientHeight / view.scale) / 2);
    show();
  }

  function zoom(factor, x = svg.clientWidth / 2, y = svg.clientHeight / 2) {
    const scale = Math.min(3, Math.max(0.05, view.scale * factor));
    view.x += x / view.scale - x / scale;
    view.y += y / view.scale - y / scale;
    view.scale = scale;
    show();
  }

  function pan(x, y) {
    view.x -= x / view.scale;
    view.y -= y / view.scale;
    show();
  }

  function around(found) {
    const areas = found.map((box) => {
      const { e: x, f: y } = box.transform.baseVal[0].matrix;
      const { width, height } = box.getBBox();
      return [x, y, x + width, y + height];
    });
    const edge = (side, pick) => pick(...areas.map((area) => area[side]));
    const [x, y] = [edge(0, Math.min) - 40, edge(1, Math.min) - 40];
    return { x, y, width: edge(2, Math.max) + 40 - x, height: edge(3, Math.max) + 40 - y };
  }

  function find() {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const found = boxes.filter((box) => words.every((word) => box.dataset.words.includes(word)));
    for (const box of boxes) box.classList.toggle("dim", !found.includes(box));
    frame.querySelector("[role=status]").textContent = words.length ? `${found.length} found` : "";
    if (!words.length) fit(undefined, LEAST_READABLE);
    else if (found.length) fit(around(found));
  }

  let last = null;
  svg.addEventListener("dragstart", (event) => event.preventDefault());
  svg.addEventListener("pointerdown", (event) => (last = event));
  addEventListener("pointerup", () => (last = null));
  svg.addEventListener("pointermove", (event) => {
    if (last?.pointerId !== event.pointerId) return;
    const [x, y] = [event.clientX - last.clientX, event.clientY - last.clientY];
    if (!svg.hasPointerCapture(event.pointerId) && Math.hypot(x, y) < 4) return;
    svg.setPointerCapture(event.pointerId); // The click then goes to the picture, so a drag follows no link.
    pan(x, y);
    last = event;
  });
  svg.addEventListener("wheel", (event) => {
    event.preventDefault();
    const { left, top } = svg.getBoundingClientRect();
    zoom(Math.exp(-event.deltaY / 400), event.clientX - left, event.clientY - top);
  }, { passive: false });

  const save = () => saveSvg(svg, whole, frame.dataset.name);
  const commands = { "+": () => zoom(1.3), "=": () => zoom(1.3), "-": () => zoom(1 / 1.3), 0: () => fit(), save };
  const arrows = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] };
  svg.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !(event.key in arrows || event.key in commands)) return;
    event.preventDefault();
    if (event.key in arrows) pan(...arrows[event.key]);
    else commands[event.key]();
  });
  for (const button of frame.querySelectorAll("[data-command]")) {
    button.addEventListener("click", () => commands[button.dataset.command]());
  }
  search.addEventListener("input", find);

  function light(event) {
    const box = event.target.closest(".box");
    for (const wire of svg.querySelectorAll(".wire")) {
      const ends = [wire.dataset.from, wire.dataset.to].filter(Boolean);
      wire.classList.toggle("lit", ends.includes(box?.dataset.path));
    }
    return box;
  }
  svg.addEventListener("pointerover", light);
  svg.addEventListener("focusin", (event) => {
    const box = light(event);
    const [inner, outer] = [event.target.getBoundingClientRect(), svg.getBoundingClientRect()];
    const outside =
      inner.left < outer.left || inner.right > outer.right || inner.top < outer.top || inner.bottom > outer.bottom;
    if (box && outside && event.target.matches(":focus-visible")) fit(around([box]));
  });

  new ResizeObserver(show).observe(svg);
  const differing = boxes.filter((box) => box.matches(".differs"));
  const isTooLarge = Math.min(svg.clientWidth / whole.width, svg.clientHeight / whole.height) < LEAST_READABLE;
  fit(isTooLarge && differing.length ? around(differing) : undefined, LEAST_READABLE);
}

const started = new WeakSet();
function startAll() {
  for (const frame of document.querySelectorAll(".canvas")) {
    if (!started.has(frame)) start(frame);
    started.add(frame);
  }
}
startAll();
document.addEventListener("htmx:afterSettle", startAll);
