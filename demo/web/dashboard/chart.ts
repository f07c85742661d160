import uPlot from "uplot";
import { find, show, stamp } from "../dom.js";
import type { Point } from "./history.js";
import type { Panel } from "./panels.js";

const HEIGHT = 124;

const figure = new Intl.NumberFormat("en", {
  notation: "compact",
  maximumSignificantDigits: 3,
  maximumFractionDigits: 2,
  roundingPriority: "lessPrecision",
});

/** A card with a panel's plot, under its values: the newest, or those at the pointer. */
export class Chart {
  readonly #plot: uPlot;
  readonly #values: HTMLElement[];

  constructor(
    private readonly panel: Panel,
    parent: HTMLElement,
  ) {
    const card = parent.appendChild(stamp("#chart"));
    show(find("h2", card), panel.title);
    show(find(".unit", card), panel.unit);
    this.#values = panel.series.map(([label, colour]) => {
      const item = find("dl", card).appendChild(stamp("#series"));
      item.style.setProperty("--series", colour);
      show(find("dt", item), label);
      return find("dd", item);
    });

    const box = find(".plot", card);
    const axis: uPlot.Axis = {
      font: `11px ${getComputedStyle(card).fontFamily}`,
      stroke: () => getComputedStyle(find(".unit", card)).color,
      ticks: { show: false },
      grid: { width: 1, stroke: () => getComputedStyle(card).borderTopColor },
    };
    const options: uPlot.Options = {
      width: box.clientWidth,
      height: HEIGHT,
      padding: [8, 12, 0, 0],
      legend: { show: false },
      cursor: { y: false, drag: { x: false }, sync: { key: "dashboard" } },
      hooks: { setCursor: [(plot) => this.#label(plot)] },
      scales: {
        x: { time: false, range: (_, oldest) => [Math.min(Math.floor(oldest / 30) * 30 || 0, -30), 0] },
        y: { range: (_, __, most) => [0, most > panel.floor ? most * 1.1 : panel.floor] },
      },
      axes: [
        {
          ...axis,
          size: 24,
          incrs: [10, 30, 60],
          grid: { show: false },
          values: (_, at) => at.map((s) => (s ? `−${-s} s` : "now")),
        },
        { ...axis, size: 36, space: 24, values: (_, at) => at.map(figure.format) },
      ],
      series: [
        {},
        ...panel.series.map(([, stroke]) => ({ stroke, fill: `${stroke}12`, width: 1.75, points: { show: false } })),
      ],
    };
    this.#plot = new uPlot(options, [[], ...panel.series.map(() => [])], box);
    new ResizeObserver(() => this.#plot.setSize({ width: box.clientWidth, height: HEIGHT })).observe(box);
  }

  draw(points: Point[]): void {
    this.#plot.setData([
      points.map(({ seconds }) => seconds),
      ...this.panel.series.map(([, , value]) => points.map(({ sample }) => (sample && value(sample)) ?? null)),
    ]);
    this.#label(this.#plot);
  }

  #label({ data, cursor }: uPlot) {
    for (const [i, element] of this.#values.entries()) {
      const value = data[i + 1]?.[cursor.idx ?? data[0].length - 1];
      show(element, typeof value === "number" ? figure.format(value) : "–");
    }
  }
}
