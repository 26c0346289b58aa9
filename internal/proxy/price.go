package proxy

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"ralph/internal/config"
	"ralph/internal/iteration"
)

var (
	alias   = regexp.MustCompile(`^[a-z]+$`)
	release = regexp.MustCompile(`-(\d{8}|\d{4}-\d\d-\d\d|latest)$`)
)

// standsFor reports whether a name in the server's file means the model that a
// CLI asked for. CLIs expand an alias (sonnet to claude-sonnet-4-5), add a
// release date, and take a suffix such as [1m] as an option of their own.
func standsFor(name, model string) bool {
	if (config.Agent{Model: name}).Allows(model) && model != "" {
		return true
	}
	name, _, _ = strings.Cut(name, "[")
	return name == model || name == release.ReplaceAllString(model, "") ||
		alias.MatchString(name) && slices.Contains(strings.Split(model, "-"), name)
}

// priced adds the cost to a count of tokens.
func priced(s iteration.Spend, model string, prices map[string]config.Price) iteration.Spend {
	price, ok := config.Server{Prices: prices}.Price(model)
	for _, name := range slices.Sorted(maps.Keys(prices)) {
		if !ok && standsFor(name, model) {
			price, ok = prices[name], true
		}
	}
	if !ok {
		s.Unpriced = s.Tokens()
		return s
	}
	// A cache price that was left out must not make most of an agent's input free.
	s.USD = (float64(s.Input)*price.Input +
		float64(s.Output)*price.Output +
		float64(s.CacheRead)*cmp.Or(price.CacheRead, price.Input) +
		float64(s.CacheWrite)*cmp.Or(price.CacheWrite, price.Input)) / 1e6
	return s
}
