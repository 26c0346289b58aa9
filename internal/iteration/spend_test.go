package iteration

import "testing"

func TestSpendAddsUp(t *testing.T) {
	one := Spend{Input: 1, Output: 2, CacheRead: 3, CacheWrite: 4, USD: 0.5, Unpriced: 5, ClaimedUSD: 0.25}
	got := one.Plus(Spend{Unmetered: true}).Plus(one)
	want := Spend{Input: 2, Output: 4, CacheRead: 6, CacheWrite: 8, USD: 1, Unpriced: 10, ClaimedUSD: 0.5, Unmetered: true}
	if got != want || got.Tokens() != 20 {
		t.Errorf("got %+v with %d tokens, want %+v with 20", got, got.Tokens(), want)
	}
}

func TestAllowance(t *testing.T) {
	spent := Spend{Input: 60, CacheRead: 40, USD: 2, Unpriced: 30}
	for _, gone := range []Allowance{{USD: 2}, {Tokens: 100}, {Unpriced: 30}, {USD: 9, Tokens: 99}} {
		if gone.Covers(spent) {
			t.Errorf("%+v covers %+v", gone, spent)
		}
	}
	for allowance, left := range map[Allowance]Allowance{
		{}:                                  {},
		{USD: 5}:                            {USD: 3},
		{USD: 3, Tokens: 101, Unpriced: 31}: {USD: 1, Tokens: 1, Unpriced: 1},
	} {
		if got := allowance.Minus(spent); !allowance.Covers(spent) || got != left {
			t.Errorf("%+v leaves %+v, want %+v", allowance, got, left)
		}
	}
}
