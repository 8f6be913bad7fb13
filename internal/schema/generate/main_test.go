package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v4"

	"github.com/bip/bip/examples"
	committed "github.com/bip/bip/internal/schema"
	"github.com/bip/bip/pkg/study"
)

func TestTheCommittedSchemaIsCurrent(t *testing.T) {
	if strings.ReplaceAll(committed.Study, "\r", "") != string(generate()) {
		t.Error("run go generate ./internal/schema")
	}
}

func validator(t *testing.T) func(study string) error {
	t.Helper()
	var root jsonschema.Schema
	if err := json.Unmarshal([]byte(committed.Study), &root); err != nil {
		t.Fatal(err)
	}
	resolved, err := root.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	return func(text string) error {
		var document any
		if err := yaml.Unmarshal([]byte(text), &document); err != nil {
			t.Fatal(err)
		}
		return resolved.Validate(document)
	}
}

func TestEveryExampleIsValid(t *testing.T) {
	validate := validator(t)
	names, _ := fs.Glob(examples.Files, "*.yaml")
	if len(names) == 0 {
		t.Fatal("no examples")
	}
	for _, name := range names {
		text, _ := examples.Files.ReadFile(name)
		if err := validate(string(text)); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

const misspelt = "qqqqqqqq"

// offered returns the keys or choices that the reader lists when it refuses one.
func offered(t *testing.T, text string) []string {
	t.Helper()
	_, err := study.Parse([]byte(text), "s.yaml", study.Changes{})
	_, list, ok := strings.Cut(fmt.Sprint(err), " are ")
	if !ok {
		t.Fatalf("%s: no list in %v", text, err)
	}
	return strings.Split(list, ", ")
}

// Each place is a study with a gap for one entry, and then good values for the keys that cannot be 1.
var places = map[string]map[string]string{
	"{%s}": {
		"unknowns": "{x: }", "data": "d.csv", "define": "{a: 1}", "models": "{}", "likelihood": "[y ~ a, {log: -x}]", "prior": "{x: a}",
		"constraints": "null", "quantities": "{a: evidence}", "analyses": "[bounds, {fit: }]", "sweep": "{k: [1, 2]}",
	},
	"{unknowns: {x: {%s}}}":                 {"range": "[-inf, 2*pi]", "integer": "true", "size": "[2, 3]", "start": "[[1, 2]]"},
	"{data: {y: {%s}}}":                     {"header": "true", "file": "d.csv"},
	"{models: {G: {%s}}}":                   {"radon": "{angles: 3}"},
	"{models: {G: {convolution: [1], %s}}}": {"boundary": "zero", "convolution": ""},
	"{models: {G: {external: heat, %s}}}":   {"external": ""},
	"{models: {G: {radon: {%s}}}}":          {},
	"{sweep: {k: {%s}}}":                    {},
	"{analyses: {%s}}":                      {"bounds": "{}", "binding": "null", "next_experiment": "{candidates: {a: b}}", "fit": "{}", "posterior": "{}", "stability": "{}", "risk": "{}"},
	"{analyses: {bounds: {%s}}}":            {"over": "[a, b]"},
	"{analyses: {next_experiment: {%s}}}":   {"candidates": "{a: b}"},
	"{analyses: {fit: {%s}}}":               {"method": "map", "enforce": "project", "alpha": "gcv", "matrix": "{file: d.csv}"},
	"{analyses: [{posterior: {%s}}]}":       {"method": "nuts"},
	"{analyses: {stability: {%s}}}":         {"against": "{a: {prior.x: b}}"},
	"{analyses: {risk: {%s}}}":              {"truth": "{x: [1, 2]}"},
}

// withUnknowns adds what every study needs.
func withUnknowns(text string) string {
	if strings.Contains(text, "unknowns:") {
		return text
	}
	return "{unknowns: {x: {}}, " + text[1:]
}

func TestTheSchemaTakesTheReadersKeysAndNoOthers(t *testing.T) {
	validate := validator(t)
	for place, values := range places {
		var entries []string
		for _, key := range offered(t, fmt.Sprintf(place, misspelt+": 1")) {
			if value, special := values[key]; !special {
				entries = append(entries, key+": 1")
			} else if value != "" {
				entries = append(entries, key+": "+value)
			}
		}
		if good := withUnknowns(fmt.Sprintf(place, strings.Join(entries, ", "))); validate(good) != nil {
			t.Errorf("%s: %v", good, validate(good))
		}
		if bad := withUnknowns(fmt.Sprintf(place, strings.Join(append(entries, misspelt+": {a: b}"), ", "))); validate(bad) == nil {
			t.Errorf("%s is taken", bad)
		}
	}
}

func TestTheSchemaTakesTheReadersChoicesAndNoOthers(t *testing.T) {
	validate := validator(t)
	for _, place := range []string{
		"{analyses: [%s]}", "{analyses: {fit: {method: %s}}}", "{analyses: {fit: {enforce: %s}}}", "{analyses: {posterior: {method: %s}}}",
		"{models: {G: {convolution: [1], boundary: %s}}}",
	} {
		for _, choice := range slices.Concat(offered(t, fmt.Sprintf(place, misspelt)), []string{misspelt}) {
			if text := withUnknowns(fmt.Sprintf(place, choice)); (validate(text) == nil) == (choice == misspelt) {
				t.Errorf("%s: %v", text, validate(text))
			}
		}
	}
}
