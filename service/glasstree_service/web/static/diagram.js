// Pan and zoom a diagram, and show a node's contest on a click. Panning is scrolling, so keys and touch need no code.

import { request } from "./requests.js";

const SMALLEST_LEGIBLE = 0.62;
const SCROLLING_SCALE = 0.85;
const LARGEST_AT_FIRST = 1.15;
const LARGEST = 2.5;
const DRAG_PIXELS = 4;

class Viewer {
  constructor(frame) {
    this.frame = frame;
    this.canvas = frame.querySelector(".canvas");
    this.svg = this.canvas.querySelector("svg");
    this.size = this.svg.viewBox.baseVal;
    frame.classList.add("ready");
    frame.querySelector(".tools").hidden = false;

    this.resize(this.fitting >= SMALLEST_LEGIBLE ? this.fitting : SCROLLING_SCALE);
    const path = [...this.svg.querySelectorAll(".node.lit")];
    this.centre(path[Math.floor(path.length / 2)] ?? this.svg.querySelector(".node"));
    if (path.length && !this.isInSight(path.at(-1))) this.centre(path.at(-1));
    this.listen();
  }

  get fitting() {
    const room = { width: this.frame.clientWidth - 2, height: parseFloat(getComputedStyle(this.canvas).maxHeight) - 4 };
    return Math.min(room.width / this.size.width, room.height / this.size.height, LARGEST_AT_FIRST);
  }

  resize(scale) {
    this.scale = Math.min(Math.max(scale, Math.min(this.fitting, 0.5)), LARGEST);
    this.svg.style.width = `${this.size.width * this.scale}px`;
  }

  /** Keeps the point under the pointer, or the middle, where it is. */
  zoom(scale, pointer) {
    const view = this.canvas.getBoundingClientRect();
    const x = pointer?.clientX ?? view.x + view.width / 2;
    const y = pointer?.clientY ?? view.y + view.height / 2;
    const before = this.svg.getBoundingClientRect();
    this.resize(scale);
    const after = this.svg.getBoundingClientRect();
    const growth = after.width / before.width;
    this.canvas.scrollBy(after.x + (x - before.x) * growth - x, after.y + (y - before.y) * growth - y);
  }

  centre(card) {
    const [box, view] = [card.getBoundingClientRect(), this.canvas.getBoundingClientRect()];
    this.canvas.scrollBy(
      box.x + box.width / 2 - view.x - view.width / 2,
      box.y + box.height / 2 - view.y - view.height / 2,
    );
  }

  isInSight(card) {
    const [box, view] = [card.getBoundingClientRect(), this.canvas.getBoundingClientRect()];
    return box.left >= view.left && box.right <= view.right && box.top >= view.top && box.bottom <= view.bottom;
  }

  select(number) {
    this.svg.querySelector(".selected")?.classList.remove("selected");
    const card = this.svg.querySelector(`[data-node="${number}"]`);
    card?.classList.add("selected");
    if (card && !this.isInSight(card)) this.centre(card);
  }

  listen() {
    const { canvas, frame } = this;
    for (const button of frame.querySelectorAll("[data-zoom]")) {
      const { zoom } = button.dataset;
      button.addEventListener("click", () => this.zoom(zoom === "fit" ? this.fitting : this.scale * zoom));
    }
    canvas.addEventListener("keydown", (event) => {
      const factor = { "+": 1.25, "=": 1.25, "-": 0.8 }[event.key];
      if (factor && !event.ctrlKey && !event.metaKey) this.zoom(this.scale * factor);
    });
    // A pinch on a trackpad arrives as a wheel with Ctrl.
    canvas.addEventListener("wheel", (event) => {
      if (!event.ctrlKey) return;
      event.preventDefault();
      this.zoom(this.scale * Math.exp(-Math.max(-25, Math.min(event.deltaY, 25)) / 100), event);
    });

    let dragged = 0;
    canvas.addEventListener("pointerdown", () => (dragged = 0));
    canvas.addEventListener("pointermove", (event) => {
      if (event.pointerType !== "mouse" || event.buttons !== 1 || !this.svg.contains(event.target)) return;
      dragged += Math.hypot(event.movementX, event.movementY);
      canvas.scrollBy(-event.movementX, -event.movementY);
    });
    canvas.addEventListener("click", ({ target }) => {
      const card = target.closest("[data-node]");
      if (card && frame.dataset.nodes && dragged < DRAG_PIXELS) request(frame, frame.dataset.nodes + card.dataset.node);
    });
  }
}

// A page has at most one diagram.
let viewer;

function setUp(root) {
  const frame = root.querySelector(".viewer");
  if (frame) viewer = new Viewer(frame);
  viewer?.select(document.getElementById("contest")?.dataset.node);
}

document.addEventListener("swapped", ({ target }) => setUp(target));
setUp(document);
