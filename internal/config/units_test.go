package config_test

import (
	"encoding/json"
	"errors"
	"testing"
	"time"

	"go.yaml.in/yaml/v4"
	"pgregory.net/rapid"

	"ralph/internal/config"
)

type units struct {
	D config.Duration
	S config.Size
}

func TestUnitsAreWrittenAsPeopleWriteThem(t *testing.T) {
	for want, value := range map[string]units{
		"d: 20m\ns: 4GB\n":     {config.Duration{Duration: 20 * time.Minute}, 4 * config.GB},
		"d: 1h\ns: 1536MB\n":   {config.Duration{Duration: time.Hour}, 1536 * config.MB},
		"d: 7d\ns: 1025B\n":    {config.Duration{Duration: 7 * 24 * time.Hour}, config.KB + 1},
		"d: 1h0m10s\ns: 1TB\n": {config.Duration{Duration: time.Hour + 10*time.Second}, config.TB},
	} {
		text, err := yaml.Marshal(value)
		var read units
		same(t, errors.Join(err, yaml.Unmarshal(text, &read)), nil)
		same(t, string(text), want)
		same(t, read, value)
	}
}

func TestUnitsSurviveJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		unit := rapid.SampledFrom([]time.Duration{1, time.Second, time.Minute, time.Hour, 24 * time.Hour}).Draw(t, "unit")
		value := units{
			config.Duration{Duration: unit * time.Duration(rapid.IntRange(0, 20_000).Draw(t, "count"))},
			config.Size(rapid.Int64Range(0, 1<<50).Draw(t, "size")),
		}
		text, err := json.Marshal(value)
		var read units
		if err := errors.Join(err, json.Unmarshal(text, &read)); err != nil || read != value {
			t.Fatalf("%v became %s and then %v: %v", value, text, read, err)
		}
	})
}

func TestUnitsRefuse(t *testing.T) {
	for _, text := range []string{"", "20", "d", "1.5d", "1d-1h", "5 minutes", "9999d2500000h", "99999999999TB", "-1GB", "4,5GB"} {
		if new(config.Duration).UnmarshalText([]byte(text)) == nil || new(config.Size).UnmarshalText([]byte(text)) == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
