// Draws the series that the server puts in the page, with uPlot.

const SHORTEST_SPAN_S = 60;
const HEIGHT = 124;
const HALF_A_LABEL = 20;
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
  const showTip = ({ cursor: { idx }, data: [times, values] }) => {
    tip.hidden = idx == null || values[idx] == null;
    if (!tip.hidden) tip.textContent = `${(name === "wait" ? duration : exact.format)(values[idx])} at ${clock(times[idx], true)}`;
  };
  const drawTarget = (plot) => {
    if (!target()) return;
    const { ctx, bbox } = plot;
    const y = Math.round(plot.valToPos(target(), "y", true));
    ctx.save();
    Object.assign(ctx, { strokeStyle: text(), lineWidth: devicePixelRatio });
    ctx.setLineDash([3 * devicePixelRatio, 4 * devicePixelRatio]);
    ctx.stroke(new Path2D(`M${bbox.left} ${y}h${bbox.width}`));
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
        ...axis, size: 42, space: 26, grid: { stroke: () => style.borderTopColor, width: 1 },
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
    hooks: { setCursor: [showTip], draw: [drawTarget] },
  }, [[Date.now() / 1000], [null]], element);
}

const charts = [...document.querySelectorAll(".plot")].map((element) => ({ element, plot: create(element) }));

function draw() {
  const series = JSON.parse(source().value);
  if (!series.time) return;
  for (const { element, plot } of charts) plot.setData([series.time, series[element.dataset.series]]);
}

for (const { element, plot } of charts) {
  new ResizeObserver(() => plot.setSize({ width: element.clientWidth, height: HEIGHT })).observe(element);
}
const zone = new Intl.DateTimeFormat("en-GB", { timeZoneName: "short" }).formatToParts().find((part) => part.type === "timeZoneName").value;
document.getElementById("zone").textContent = `The charts' times are in ${zone}.`;
document.addEventListener("drover:update", draw);
draw();
