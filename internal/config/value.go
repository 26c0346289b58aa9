package config

import (
	"encoding"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// set gives a setting the value that text spells, if its tags allow it. The
// field's type decides how text is read, not YAML's guess: so proof: off is a
// word, and gate: true a command.
func (s setting) set(text string) *fault {
	parsed := setting{s.key, reflect.New(s.value.Type()).Elem(), s.tag}
	if f := parsed.parse(text); f != nil {
		return f
	}
	if f := parsed.checkBounds(text); f != nil {
		return f
	}
	s.value.Set(parsed.value)
	return nil
}

func (s setting) parse(text string) *fault {
	if unit, ok := s.value.Addr().Interface().(encoding.TextUnmarshaler); ok {
		if err := unit.UnmarshalText([]byte(text)); err != nil {
			return &fault{quote(text) + " is not a " + strings.ToLower(s.value.Type().Name()), err.Error()}
		}
		return nil
	}
	switch kind := s.value.Kind(); {
	case kind == reflect.String:
		s.value.SetString(text)
		return s.checkText(text)
	case kind == reflect.Bool:
		return s.parseBool(text)
	case s.value.CanInt() || s.value.CanFloat():
		return s.parseNumber(text)
	}
	panic(fmt.Sprintf("config: %s has the type %s, which no file can spell", s.key, s.value.Type()))
}

func (s setting) parseBool(text string) *fault {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		s.value.SetBool(true)
	case "false", "no", "off", "0":
		s.value.SetBool(false)
	default:
		return &fault{quote(text) + " is neither true nor false", "use true or false"}
	}
	return nil
}

func (s setting) parseNumber(text string) *fault {
	const exact = 1 << 53 // past this, a float64 skips whole numbers
	number, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	switch {
	case err != nil || math.IsNaN(number):
		return &fault{quote(text) + " is not a number", "write digits only, with no unit or comma"}
	case math.Abs(number) > exact:
		return &fault{quote(text) + " is out of range", "use a smaller number"}
	case s.value.CanFloat():
		s.value.SetFloat(number)
	case strings.Contains(text, ".") || number != math.Trunc(number):
		// 2.000 is two to some writers and two thousand to others.
		return &fault{quote(text) + " is not a whole number", "write digits only"}
	default:
		s.value.SetInt(int64(number))
	}
	return nil
}

func (s setting) checkText(text string) *fault {
	choice, isChoice := s.value.Interface().(Choice)
	switch {
	case text == "" && s.tag.Get("required") == "":
		return nil
	case isChoice && !slices.Contains(choice.Choices(), text):
		return &fault{quote(text) + " is not one of its values", suggest(text, choice.Choices())}
	case text == "":
		return &fault{"it is empty", "give it a value, or remove the line"}
	case strings.ContainsRune(text, 0):
		return &fault{"it holds a NUL character", "remove that"}
	}
	return forms[s.tag.Get("form")].check(text)
}

func (s setting) checkBounds(text string) *fault {
	number, ok := s.number()
	if !ok {
		return nil
	}
	least, most := s.tag.Get("min"), s.tag.Get("max")
	switch {
	case least != "" && number < s.bound(least):
		return &fault{clip(text) + " is too small", "use " + least + " or more"}
	case most != "" && number > s.bound(most):
		return &fault{clip(text) + " is too large", "use " + most + " or less"}
	case s.tag.Get("positive") != "" && number <= 0:
		return &fault{clip(text) + " is too small", "use more than 0"}
	case number < 0:
		return &fault{clip(text) + " is negative", "use 0 or more"}
	}
	return nil
}

// number returns the value of a count, an amount, a size or a duration.
func (s setting) number() (float64, bool) {
	if d, ok := s.value.Interface().(Duration); ok {
		return float64(d.Duration), true
	}
	switch {
	case s.value.CanInt():
		return float64(s.value.Int()), true
	case s.value.CanFloat():
		return s.value.Float(), true
	}
	return 0, false
}

// bound reads a min or max tag as a value of the setting's own type.
func (s setting) bound(text string) float64 {
	s.value = reflect.New(s.value.Type()).Elem()
	if f := s.parse(text); f != nil {
		panic(fmt.Sprintf("config: the bound of %s: %s", s.key, f.cause))
	}
	number, _ := s.number()
	return number
}
