package iteration

// Spend is what model requests cost.
type Spend struct {
	// The four kinds of token do not overlap.
	Input      int64 `json:"input,omitempty"`
	Output     int64 `json:"output,omitempty"`
	CacheRead  int64 `json:"cache_read,omitempty"`
	CacheWrite int64 `json:"cache_write,omitempty"`
	// USD is the cost at the prices in the server's file.
	USD float64 `json:"usd,omitempty"`
	// Unpriced counts the tokens, among those above, of models with no price.
	Unpriced int64 `json:"unpriced,omitempty"`
	// ClaimedUSD is the CLI's own figure for what Ralph could not price.
	ClaimedUSD float64 `json:"claimed_usd,omitempty"`
	// Unmetered is set when an agent's requests bypassed the proxy.
	Unmetered bool `json:"unmetered,omitempty"`
}

// Tokens is the number of tokens of every kind.
func (s Spend) Tokens() int64 { return s.Input + s.Output + s.CacheRead + s.CacheWrite }

// Plus returns the sum of two spends.
func (s Spend) Plus(o Spend) Spend {
	return Spend{
		Input:      s.Input + o.Input,
		Output:     s.Output + o.Output,
		CacheRead:  s.CacheRead + o.CacheRead,
		CacheWrite: s.CacheWrite + o.CacheWrite,
		USD:        s.USD + o.USD,
		Unpriced:   s.Unpriced + o.Unpriced,
		ClaimedUSD: s.ClaimedUSD + o.ClaimedUSD,
		Unmetered:  s.Unmetered || o.Unmetered,
	}
}

// Allowance is how much may be spent. A zero field sets no bound.
type Allowance struct {
	USD      float64 `json:"usd,omitempty"`
	Tokens   int64   `json:"tokens,omitempty"`
	Unpriced int64   `json:"unpriced,omitempty"`
}

// Covers reports whether anything is left after s.
func (a Allowance) Covers(s Spend) bool {
	return (a.USD == 0 || s.USD < a.USD) &&
		(a.Tokens == 0 || s.Tokens() < a.Tokens) &&
		(a.Unpriced == 0 || s.Unpriced < a.Unpriced)
}

// Minus returns what is left after s, which a must cover.
func (a Allowance) Minus(s Spend) Allowance {
	if a.USD > 0 {
		a.USD -= s.USD
	}
	if a.Tokens > 0 {
		a.Tokens -= s.Tokens()
	}
	if a.Unpriced > 0 {
		a.Unpriced -= s.Unpriced
	}
	return a
}
