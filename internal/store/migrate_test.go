package store

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"ralph/internal/iteration"
)

var update = flag.Bool("update", false, "write the fixture of the newest schema, which must be unreleased")

const (
	howToUpdate = "until this schema is released: go test ./internal/store -run Fixture -update"
	fixtureRun  = RunID("10-1-1")
)

// A fixture is the rows of a database as one version wrote them, with every
// field of every document set. Its first line pins that version's migration.
type fixture struct {
	version   int64
	path, pin string
}

func fixtures() []fixture {
	var list []fixture
	for i, name := range must(fs.Glob(migrations, "migrations/*.sql")) {
		pin := fmt.Sprintf("-- %s, sha256 %x\n", name, sha256.Sum256(must(migrations.ReadFile(name))))
		list = append(list, fixture{int64(i + 1), fmt.Sprintf("testdata/schema-%d.sql", i+1), pin})
	}
	return list
}

func TestEachMigrationIsAsItsFixturePinnedIt(t *testing.T) {
	list := fixtures()
	if newest := list[len(list)-1]; *update {
		r := newRig(t)
		r.Store = r.open()
		r.populate()
		r.ok(os.WriteFile(newest.path, []byte(newest.pin+r.dump()), 0o644))
	}
	for _, f := range list {
		if text, err := os.ReadFile(f.path); !strings.HasPrefix(string(text), f.pin) {
			t.Errorf("migration %d is not the one that %s pins (%v); add a new one, or, %s", f.version, f.path, err, howToUpdate)
		}
	}
}

func TestADatabaseOfEachSchemaVersionOpensWhole(t *testing.T) {
	t.Parallel()
	for _, f := range fixtures() {
		t.Run(fmt.Sprint(f.version), func(t *testing.T) {
			onEmpty(t, func(t *testing.T, r *rig) {
				old := &Store{}
				r.ok(old.connect(r.ctx, r.options))
				must(must(old.schema()).UpTo(r.ctx, f.version))
				must(old.db.ExecContext(r.ctx, string(must(os.ReadFile(f.path)))))
				written := func(query string) string { return must(one(r.ctx, old.db, only[string], query)) }
				record, input := written(`SELECT record FROM runs`), written(`SELECT input FROM inputs`)
				order, account := written(`SELECT orders FROM attempts`), written(`SELECT account FROM attempts`)
				r.ok(old.Close())

				r.Store = r.open()
				r.pass(2 * lease)
				r.ok(r.Recover(r.ctx))
				turn, claim := must(r.TakeTurn(r.ctx, fixtureRun)), r.claim()
				keptWhole(t, "record", record, turn.Record)
				keptWhole(t, "input", input, must(r.Inputs(r.ctx, fixtureRun))[0])
				keptWhole(t, "order", order, claim.Order)
				keptWhole(t, "account", account, claim.Account)
				equal(t, "the repository", turn.Run.Repo, shop)
				equal(t, "the bundle", string(claim.Account.Change.Bundle), "bundle")
				equal(t, "the log", must(r.Log(r.ctx, fixtureRun, 1, 0)), []LogChunk{{1, "log"}})
				equal(t, "the spend", must(r.AttemptSpend(r.ctx, fixtureRun, 1)).USD, 0.5)
				equal(t, "the delivery", string(must(r.Delivery(r.ctx, "guid")).Payload), "{}")
				equal(t, "what was seen", must(r.Seen(r.ctx, shop.ID)), map[string]string{"label": "ralph"})
				equal(t, "pauses", len(must(r.Pauses(r.ctx))), 1)
			})
		})
	}
}

func TestANewerDatabaseIsRefused(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		must(exec(r.ctx, r.db, `INSERT INTO goose_db_version (version_id, is_applied) VALUES ($1, TRUE)`, len(fixtures())+1))
		if _, err := Open(r.ctx, r.options); err == nil || !strings.Contains(err.Error(), "a newer Ralph wrote it") {
			t.Errorf("opening it gave %v", err)
		}
	})
}

func TestProcessesThatStartTogetherTakeTurnsAtMigrating(t *testing.T) {
	onEmpty(t, func(t *testing.T, r *rig) {
		var starting sync.WaitGroup
		for range 3 {
			starting.Go(func() {
				if s, err := Open(r.ctx, r.options); err != nil || s.Close() != nil {
					t.Errorf("opening it gave %v", err)
				}
			})
		}
		starting.Wait()
	})
}

// keptWhole fails the test if a value that was written is not in what was read.
func keptWhole[T any](t *testing.T, what, written string, read T) {
	t.Helper()
	var before, after any
	if err := errors.Join(json.Unmarshal([]byte(written), &before), json.Unmarshal(must(json.Marshal(read)), &after)); err != nil {
		t.Fatal(err)
	}
	var compare func(path string, before, after any)
	compare = func(path string, before, after any) {
		switch before := before.(type) {
		case map[string]any:
			after, _ := after.(map[string]any)
			for key, value := range before {
				compare(path+"."+key, value, after[key])
			}
		case []any:
			after, _ := after.([]any)
			after = append(after, make([]any, len(before))...)
			for i, value := range before {
				compare(path, value, after[i])
			}
		default:
			if before != after {
				t.Errorf("%s was written as %v and is read as %v; keep stored names, or, %s", path, before, after, howToUpdate)
			}
		}
	}
	compare(what, before, after)
}

// populate leaves a run in mid-iteration, with a row in every table.
func (r *rig) populate() {
	run := r.save(shop, 1, Progress{Start: new(filled[iteration.Order]())})
	account := filled[iteration.Attempt]()
	account.Change.Bundle = []byte("bundle")
	r.ok(errors.Join(
		r.claim().Save(r.ctx, account),
		r.Add(r.ctx, run, filled[Input](), true),
		r.AppendLog(r.ctx, run.ID, 1, "log"),
		r.AddSpend(r.ctx, run, 1, iteration.Spend{Input: 1, USD: 0.5}),
		r.AddDelivery(r.ctx, Delivery{ID: "guid", Event: "push", Payload: []byte("{}")}),
		r.See(r.ctx, shop.ID, "label", "ralph"),
		r.Pause(r.ctx, "key", r.now().Add(time.Hour)),
	))
	must(exec(r.ctx, r.db, `UPDATE runs SET record = $1`, asJSON(new(filled[Record]()))))
}

// filled returns a T with no zero in it.
func filled[T any]() (value T) {
	var fill func(v reflect.Value) reflect.Value
	fresh := func(t reflect.Type) reflect.Value { return fill(reflect.New(t).Elem()) }
	fill = func(v reflect.Value) reflect.Value {
		switch t, kind := v.Type(), v.Kind(); {
		case !v.CanSet():
		case t == reflect.TypeFor[time.Time]():
			v.Set(reflect.ValueOf(time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)))
		case t == reflect.TypeFor[time.Duration]():
			v.SetInt(int64(time.Minute))
		case kind == reflect.Struct:
			for i := range v.NumField() {
				fill(v.Field(i))
			}
		case kind == reflect.Pointer:
			v.Set(fresh(t.Elem()).Addr())
		case kind == reflect.Slice:
			v.Set(reflect.Append(v, fresh(t.Elem())))
		case kind == reflect.Map:
			v.Set(reflect.MakeMap(t))
			v.SetMapIndex(fresh(t.Key()), fresh(t.Elem()))
		case kind == reflect.String:
			v.SetString("x")
		case kind == reflect.Bool:
			v.SetBool(true)
		default:
			v.Set(reflect.ValueOf(1).Convert(t))
		}
		return v
	}
	fill(reflect.ValueOf(&value).Elem())
	return value
}

// dump returns the rows of a SQLite database, as SQL that PostgreSQL takes too.
func (r *rig) dump() string {
	var text strings.Builder
	for _, table := range must(all(r.ctx, r.db, only[string], `SELECT name FROM sqlite_schema
		WHERE type = 'table' AND name <> 'turns' AND name NOT GLOB 'river_*' AND name NOT GLOB 'goose_*' AND name NOT GLOB 'sqlite_*'`)) {
		columns := must(all(r.ctx, r.db, only[string], `SELECT name FROM pragma_table_info($1)`, table))
		var values []string
		for _, column := range columns {
			values = append(values, "quote(CAST("+column+" AS TEXT))")
		}
		for _, row := range must(all(r.ctx, r.db, only[string], "SELECT "+strings.Join(values, " || ', ' || ")+" FROM "+table)) {
			fmt.Fprintf(&text, "INSERT INTO %s (%s)\nVALUES (%s);\n", table, strings.Join(columns, ", "), row)
		}
	}
	return text.String()
}
