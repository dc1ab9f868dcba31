package main

import (
	"fmt"
	"html"
	"math"
	"strings"
)

const (
	chartWidth            = 960
	panelWidth            = 400
	panelHeight           = 90
	rowHeight             = 150
	headerHeight          = 44
	leftMargin, panelStep = 56, 476
	droverColor           = "#0b62c4"
	kedaColor             = "#e08214"
)

// chart draws the first seed of each comparison as SVG: a row for each, with the backlog beside the pods.
func chart(comparisons []comparison) string {
	var svg strings.Builder
	height := headerHeight + rowHeight*len(comparisons)
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" width="%[1]d" height="%[2]d" font-family="sans-serif" font-size="12" fill="#333">
<title>Backlog and pods over time, under Drover and tuned KEDA</title>
<rect width="100%%" height="100%%" fill="#fff"/>
`, chartWidth, height)
	for i, entry := range [][2]string{{"Drover", droverColor}, {"Tuned KEDA", kedaColor}} {
		x := leftMargin + 100*i
		fmt.Fprintf(&svg, `<path d="M%d 18h22" stroke="%s" stroke-width="3"/><text x="%d" y="22">%s</text>`+"\n", x, entry[1], x+28, entry[0])
	}
	for i, c := range comparisons {
		y := headerHeight + rowHeight*i + 18
		panel(&svg, leftMargin, y, c, "jobs waiting", func(p point) int { return p.backlog })
		title := "pods, draining ones included"
		if c.elastic {
			title = "processes reserved"
		}
		panel(&svg, leftMargin+panelStep, y, c, title, func(p point) int { return p.processes })
	}
	svg.WriteString("</svg>\n")
	return svg.String()
}

func panel(svg *strings.Builder, x, y int, c comparison, title string, value func(point) int) {
	length, peak := 1, 1
	for _, timeline := range [][]point{c.drover.timeline, c.tuned.timeline} {
		length = max(length, len(timeline))
		for _, p := range timeline {
			peak = max(peak, value(p))
		}
	}
	top := roundNumber(float64(peak))

	fmt.Fprintf(svg, `<g transform="translate(%d %d)"><text y="-8"><tspan font-weight="bold">%s</tspan>: %s</text>`, x, y, html.EscapeString(c.name), title)
	fmt.Fprintf(svg, `<path d="M0 0h%dM0 %dh%[1]d" stroke="#ccc"/>`, panelWidth, panelHeight)
	fmt.Fprintf(svg, `<text x="-6" y="4" text-anchor="end">%d</text><text x="-6" y="%d" text-anchor="end">0</text>`, top, panelHeight+4)
	for minute, step := 0, roundNumber(float64(length)/60/6); minute*60 <= length; minute += step {
		fmt.Fprintf(svg, `<text x="%d" y="%d" text-anchor="middle" fill="#777">%d min</text>`, minute*60*panelWidth/length, panelHeight+18, minute)
	}
	line := func(timeline []point, color string) {
		fmt.Fprintf(svg, "\n"+`<polyline fill="none" stroke="%s" stroke-width="1.3" stroke-linejoin="round" points="`, color)
		// Each column shows its highest second, so that no spike is lost.
		for column := 0; column < panelWidth && column*length/panelWidth < len(timeline); column++ {
			from, highest := column*length/panelWidth, 0
			for _, p := range timeline[from:min(max((column+1)*length/panelWidth, from+1), len(timeline))] {
				highest = max(highest, value(p))
			}
			fmt.Fprintf(svg, "%d,%d ", column, panelHeight-highest*panelHeight/top)
		}
		svg.WriteString(`"/>`)
	}
	line(c.tuned.timeline, kedaColor)
	line(c.drover.timeline, droverColor)
	svg.WriteString("</g>\n")
}

// roundNumber is the first of 1, 2, 5, 10, 20 and so on that is at least value.
func roundNumber(value float64) int {
	unit := math.Pow(10, math.Floor(math.Log10(max(value, 1))))
	for _, factor := range []float64{1, 2, 5} {
		if unit*factor >= value {
			return int(unit * factor)
		}
	}
	return int(unit * 10)
}
