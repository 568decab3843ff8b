package compat

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"
)

// mismatches says how an output breaks the promise of the recording called name.
func mismatches(name, released, current string) []string {
	switch path.Ext(name) {
	case ".json":
		was, errWas := decodeAll(released)
		is, errIs := decodeAll(current)
		if err := errors.Join(errWas, errIs); err != nil {
			return []string{err.Error()}
		}
		return compareJSON("", "", was, is)
	case ".prom":
		released, current = steadyMetrics(released), steadyMetrics(current)
	}
	var lost []string
	for line := range strings.Lines(released) {
		if !slices.Contains(slices.Collect(strings.Lines(current)), line) {
			lost = append(lost, "there is no line "+strings.TrimSpace(line))
		}
	}
	return lost
}

// decodeAll reads one value or, from a log, several.
func decodeAll(text string) (values []any, err error) {
	for decoder := json.NewDecoder(strings.NewReader(text)); ; {
		var value any
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			return values, nil
		} else if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
}

// compareJSON lets an object gain fields, and nothing else change.
func compareJSON(at, key string, was, is any) (faults []string) {
	if reflect.TypeOf(was) != reflect.TypeOf(is) {
		return []string{fmt.Sprintf("%s was %s, and is %s", at, show(was), show(is))}
	}
	switch was := was.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(was)) {
			now, present := is.(map[string]any)[key]
			_, isStep := was["address"]
			switch {
			case present:
				faults = append(faults, compareJSON(at+"."+key, key, was[key], now)...)
			case key != "duration_ms" || !isStep: // a quick step has none
				faults = append(faults, at+"."+key+" is gone")
			}
		}
	case []any:
		// not_undone is a text for people, whose lines may grow in number.
		if len(was) > len(is.([]any)) || len(was) < len(is.([]any)) && key != "not_undone" {
			return []string{fmt.Sprintf("%s was %s, and is %s", at, show(was), show(is))}
		}
		for i := range was {
			faults = append(faults, compareJSON(fmt.Sprint(at, "[", i, "]"), key, was[i], is.([]any)[i])...)
		}
	default:
		if !meansTheSame(key, was, is) {
			faults = append(faults, fmt.Sprintf("%s was %s, and is %s", at, show(was), show(is)))
		}
	}
	return faults
}

func meansTheSame(key string, was, is any) bool {
	text, _ := was.(string)
	if _, err := time.Parse(time.RFC3339, text); err == nil {
		_, err := time.Parse(time.RFC3339, is.(string))
		return err == nil
	}
	switch key {
	case "duration_ms", "pid":
		return true
	case "version", "go", "boot", // of the build or the machine
		"error", "source_error", "reason", "rollback_reason", "summary", "detail", "message", "next", "warnings", "not_undone": // for people
		return (was == "") == (is == "")
	case "cause": // a word for programs in a rollback, and a sentence in a bucket
		return was == is || strings.Contains(text, " ") && is != ""
	}
	return was == is
}

func show(value any) string {
	var text bytes.Buffer
	_ = json.NewEncoder(&text).Encode(value) // it came from JSON
	return strings.TrimSpace(text.String())
}

// steadyMetrics leaves out the help, and what differs from run to run.
func steadyMetrics(text string) string {
	return regexp.MustCompile(`(?m)^# HELP .*$|(^\w+_seconds) .*$|(version=)".*"`).ReplaceAllString(text, "$1$2")
}
