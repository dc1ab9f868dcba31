// Draws the series that the server puts in the page, with uPlot.

const SHORTEST_SPAN_S = 60;
const HEIGHT = 124;
const HALF_A_LABEL = 20;
const NEAR_A_MARK = 4;
const ROUND_SECONDS = [0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21_600, 86_400, 864_000, 8_640_000];
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const exact = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });

/** @param {number} seconds */
function duration(seconds) {
  if (seconds >= 7200) return `${compact.format(seconds / 3600)}h`;
  if (seconds >= 120) return `${compact.format(seconds / 60)}m`;
  return `${exact.format(seconds)}s`;
}

/**
 * @param {number} epochSeconds
 * @param {boolean} withSeconds
 */
function clock(epochSeconds, withSeconds) {
  return new Date(epochSeconds * 1000).toLocaleTimeString("en-GB", { timeStyle: withSeconds ? "medium" : "short" });
}

const source = () => document.querySelector("#series data");

/** @returns {{time: number, revision: string}[]} */
const deploys = () => (JSON.parse(source().dataset.deploys) ?? []).map(({ at, revision }) => ({ time: Date.parse(at) / 1000, revision }));

/**
 * Returns the chart of one element. Its colours come from the style sheet at every redraw, so they follow the theme.
 * @param {HTMLElement} element
 */
function create(element) {
  const name = element.dataset.series;
  const style = getComputedStyle(element);
  const text = () => getComputedStyle(element.parentElement.querySelector("h2")).color;
  const axis = { stroke: text, font: `11px ${style.fontFamily}`, ticks: { show: false } };
  const whole = name === "backlog" || name === "replicas";
  const target = () => (name === "wait" ? Number(source().dataset.target) : 0);

  const tip = Object.assign(document.createElement("output"), { hidden: true });
  element.append(tip);
  const showTip = (plot) => {
    const { cursor: { idx, left }, data: [times, values] } = plot;
    const deploy = idx == null ? undefined : deploys().find(({ time }) => Math.abs(plot.valToPos(time, "x") - left) < NEAR_A_MARK);
    tip.hidden = !deploy && (idx == null || values[idx] == null);
    if (deploy) tip.textContent = `Deployed ${deploy.revision} at ${clock(deploy.time, true)}`;
    else if (!tip.hidden) tip.textContent = `${(name === "wait" ? duration : exact.format)(values[idx])} at ${clock(times[idx], true)}`;
  };
  const drawMarks = (plot) => {
    const { ctx, bbox } = plot;
    const unit = devicePixelRatio;
    ctx.save();
    Object.assign(ctx, { strokeStyle: text(), fillStyle: text(), lineWidth: unit });
    for (const { time } of deploys()) {
      const x = Math.round(plot.valToPos(time, "x", true)) + 0.5;
      if (x < bbox.left || x > bbox.left + bbox.width) continue;
      ctx.stroke(new Path2D(`M${x} ${bbox.top}v${bbox.height}`));
      ctx.fill(new Path2D(`M${x} ${bbox.top}l${-4 * unit} ${-6 * unit}h${8 * unit}z`));
    }
    ctx.setLineDash([3 * unit, 4 * unit]);
    if (target()) ctx.stroke(new Path2D(`M${bbox.left} ${Math.round(plot.valToPos(target(), "y", true))}h${bbox.width}`));
    ctx.restore();
  };

  return new uPlot({
    width: element.clientWidth,
    height: HEIGHT,
    padding: [8, 6, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false }, sync: { key: "queue" } },
    scales: {
      x: { range: ({ data: [times] }) => [Math.min(times[0], times.at(-1) - SHORTEST_SPAN_S), times.at(-1)] },
      y: { range: (_plot, _low, high) => [0, 1.15 * Math.max(high ?? 0, target(), 1)] },
    },
    axes: [
      {
        ...axis, size: 22, space: 84, grid: { show: false },
        values: (plot, ticks, _axis, _space, step) => ticks.map((tick) => {
          const cutOff = plot.bbox.width / devicePixelRatio - plot.valToPos(tick, "x") < HALF_A_LABEL;
          return cutOff ? "" : clock(tick, step < 60);
        }),
      },
      {
        ...axis, ...(name === "wait" && { incrs: ROUND_SECONDS }), size: 42, space: 26, grid: { stroke: () => style.borderTopColor, width: 1 },
        values: (_plot, ticks) => ticks.map((tick) => (whole && tick % 1 ? "" : (name === "wait" ? duration : compact.format)(tick))),
      },
    ],
    series: [{}, {
      width: 1.75,
      stroke: () => style.color,
      fill: () => style.color.replace("rgb(", "rgba(").replace(")", ", 0.12)"),
      points: { show: false },
      paths: name === "replicas" ? uPlot.paths.stepped({ align: 1 }) : uPlot.paths.linear(),
    }],
    hooks: { setCursor: [showTip], draw: [drawMarks] },
  }, [[Date.now() / 1000], [null]], element);
}

const charts = [...document.querySelectorAll(".plot")].map((element) => ({ element, plot: create(element) }));

function draw() {
  const series = JSON.parse(source().value);
  if (!series?.time) return;
  for (const { element, plot } of charts) plot.setData([series.time, series[element.dataset.series]]);
}

for (const { element, plot } of charts) {
  new ResizeObserver(() => plot.setSize({ width: element.clientWidth, height: HEIGHT })).observe(element);
}
const zone = new Intl.DateTimeFormat("en-GB", { timeZoneName: "short" }).formatToParts().find((part) => part.type === "timeZoneName").value;
document.getElementById("zone").textContent = `The charts' times are in ${zone}. A line with ▾ marks a deploy.`;
document.addEventListener("drover:update", draw);
draw();
