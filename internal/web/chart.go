package web

import (
	"fmt"
	"math"

	"ralph/internal/iteration"
	"ralph/internal/store"
)

const chartDays = 30

// chart is spend by day: in dollars, or in tokens if no model has a price.
type chart struct {
	Total iteration.Spend
	Bars  []bar
	// Top and Middle label the scale.
	Top, Middle string
}

// A bar is one day. Its measures are percentages of the chart, so that the
// browser fits it to any width without scaling the text around it.
type bar struct {
	store.DailySpend
	X, Y, Width, Height float64
}

func newChart(days []store.DailySpend) chart {
	var c chart
	for _, day := range days {
		c.Total = c.Total.Plus(day.Spend)
	}
	if c.Total.Tokens() == 0 {
		return c
	}
	measure, label := func(s iteration.Spend) float64 { return s.USD }, dollars
	if c.Total.USD == 0 {
		measure, label = func(s iteration.Spend) float64 { return float64(s.Tokens()) }, compact
	}
	var peak float64
	for _, day := range days {
		peak = max(peak, measure(day.Spend))
	}
	top := roundUp(peak)
	c.Top, c.Middle = label(top), label(top/2)
	slot := 100 / float64(len(days))
	for i, day := range days {
		height := 100 * measure(day.Spend) / top
		if height > 0 {
			height = max(height, 1.5) // a cheap day must not look like an idle one
		}
		c.Bars = append(c.Bars, bar{day, (float64(i) + 0.15) * slot, 100 - height, 0.7 * slot, height})
	}
	return c
}

// roundUp returns the next number that is easy to read and to halve.
func roundUp(n float64) float64 {
	n = max(n, 0.02)
	unit := math.Pow(10, math.Floor(math.Log10(n)))
	return math.Ceil(n/unit/2) * 2 * unit
}

func dollars(usd float64) string {
	if usd >= 1 && usd == math.Trunc(usd) {
		return fmt.Sprintf("$%.0f", usd)
	}
	return fmt.Sprintf("$%.2f", usd)
}

// compact writes a count in three figures.
func compact(n float64) string {
	for _, suffix := range []string{"", "k", "M"} {
		if n < 999.5 {
			return fmt.Sprintf("%.3g%s", n, suffix)
		}
		n /= 1000
	}
	return fmt.Sprintf("%.1fB", n)
}
