package report

import (
	"fmt"
	"html"
	"strings"
)

// Bar is one row of a chart. Rows whose label names Flyball are highlighted.
type Bar struct {
	Label string
	Value float64
}

// Chart adds a horizontal bar chart. format prints one value with its unit, such as "%.1f µs".
func (r *Report) Chart(title, format string, bars []Bar) {
	const labelWidth, barWidth, rowHeight, top = 280, 340, 26, 40
	largest := 1e-12
	for _, bar := range bars {
		largest = max(largest, bar.Value)
	}
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="720" height="%d" font-family="sans-serif" font-size="13" fill="#1f2933">`+"\n",
		top+rowHeight*len(bars)+8)
	fmt.Fprintf(&svg, `<rect width="100%%" height="100%%" rx="6" fill="#fff"/><text x="12" y="24" font-weight="bold">%s</text>`+"\n", html.EscapeString(title))
	for i, bar := range bars {
		y, width, colour := top+rowHeight*i, max(1, barWidth*bar.Value/largest), "#9aa5b1"
		if strings.Contains(strings.ToLower(bar.Label), "flyball") {
			colour = "#0b7285"
		}
		fmt.Fprintf(&svg, `<text x="%d" y="%d" text-anchor="end">%s</text><rect x="%d" y="%d" width="%.0f" height="18" fill="%s"/><text x="%.0f" y="%d">%s</text>`+"\n",
			labelWidth-8, y+14, html.EscapeString(bar.Label), labelWidth, y, width, colour,
			labelWidth+width+6, y+14, html.EscapeString(fmt.Sprintf(format, bar.Value)))
	}
	file := fmt.Sprintf("img/bench-%s-%d.svg", r.name, len(r.charts)+1)
	r.charts[file] = svg.String() + "</svg>\n"
	r.Text("![%s](%s)", title, file)
}
