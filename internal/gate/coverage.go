package gate

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
)

var (
	totalCoverage = regexp.MustCompile(`^total:\s+\(statements\)\s+([\d.]+)%` + // go tool cover
		`|^TOTAL\s[\d\s]*?([\d.]+)%` + // coverage.py, cargo llvm-cov
		`|^(?:[#ℹ] )?[Aa]ll files\s*\|\s*([\d.]+)` + // istanbul, c8, node:test
		`|^Statements\s*: ([\d.]+)%` + // istanbul's summary
		`|^([\d.]+)% coverage,` + // tarpaulin
		`|^(?i:(?:total )?coverage): ([\d.]+)%$`) // any script
	packageCoverage = regexp.MustCompile(`^ok\s.*\scoverage: ([\d.]+)% of statements`)
)

// coverage collects the percentages that a gate prints.
type coverage struct{ totals, packages []float64 }

func (c *coverage) read(line string) {
	if len(c.totals)+len(c.packages) < maxTests {
		c.totals = appendPercent(c.totals, totalCoverage.FindStringSubmatch(line))
		c.packages = appendPercent(c.packages, packageCoverage.FindStringSubmatch(line))
	}
}

func appendPercent(list []float64, match []string) []float64 {
	for i := 1; i < len(match); i++ {
		if percent, err := strconv.ParseFloat(match[i], 64); err == nil {
			return append(list, percent)
		}
	}
	return list
}

// check holds the lowest figure to the floor, so that a test cannot lift it by
// printing a better one. Go's figures for packages cannot be added up, and
// count only if there is no total.
func (c *coverage) check(floor float64) *failure {
	figures := c.totals
	if len(figures) == 0 {
		figures = c.packages
	}
	switch {
	case floor == 0:
		return nil
	case len(figures) == 0:
		return &failure{Uncovered, fmt.Sprintf("The gate printed no coverage figure, and the floor is %v%%. "+
			"Make it print one, such as `coverage: 85%%`, or remove `coverage` from the settings.", floor)}
	case slices.Min(figures) < floor:
		return &failure{Uncovered, fmt.Sprintf("Coverage is %v%%, below the floor of %v%%.", slices.Min(figures), floor)}
	}
	return nil
}
