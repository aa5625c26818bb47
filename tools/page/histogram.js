// How many intervals have how much noise. A few noisy intervals among millions are what matters,
// so the bars are on a logarithmic scale unless the reader asks otherwise.

function histogramRows({bars, notLinedUp}) {
  const rows =
      bars.map(([least, most, intervals]) => ({
                 label: least === most ? noise(least) : `${noise(least)} to ${noise(most)}`,
                 tone: most === 0 ? "good" : "warning",
                 intervals,
               }));
  if (notLinedUp > 0) rows.push({label: "not lined up", tone: "bad", intervals: notLinedUp});
  return rows;
}

function addHistogram(histogram) {
  const rows = histogramRows(histogram);
  const inAll = rows.reduce((sum, row) => sum + row.intervals, 0);
  const most = Math.max(...rows.map((row) => row.intervals));
  const chart = element("div", {className: "histogram"});
  const draw = (scaleName) => {
    const scale = scaleName === "linear" ? Number : Math.log1p;
    const cells = rows.flatMap(({label, tone, intervals}) => {
      const bar = element("div", {className: `bar ${tone}`});
      bar.style.width = `${(100 * scale(intervals)) / scale(most)}%`;
      return [
        element("span", {}, label),
        bar,
        element("span", {}, grouped(intervals)),
        element("span", {className: "dim"}, percent(intervals / inAll)),
      ];
    });
    chart.replaceChildren(...cells);
  };
  const scales =
      choice([["logarithmic", "Logarithmic"], ["linear", "Linear"]], "logarithmic", draw);
  const caption = `Intervals between two recorded calls, by their noise in ${page.unit}.`;
  addSection("Noise histogram", [scales], chart, element("p", {}, caption));
  draw("logarithmic");
}
