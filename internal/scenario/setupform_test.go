package scenario

import (
	"testing"

	. "ralph/internal/apptest"
)

func TestGoingBackInTheSetupKeepsWhatWasTyped(t *testing.T) {
	t.Parallel()
	w := New(t, Options{NoApp: true})
	typed := map[string]string{"name": "Shop Helper", "organisation": "acme"}
	_, fields := w.Browser().Open(w.SetupLink()).Submit(typed).Click("back").Form()
	for name, want := range typed {
		Equal(t, "the "+name, fields.Get(name), want)
	}
}
