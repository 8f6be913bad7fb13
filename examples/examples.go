// Package examples holds the example studies and their data, for bipctl init.
package examples

import (
	"embed"
	"io/fs"
	"strings"
)

// Files holds each study as NAME.yaml, and the data files that they name.
//
//go:embed *.yaml *.csv data/*.csv
var Files embed.FS

// Starter is the name of the study that explains each of its parts.
const Starter = "starter"

// Names returns the names of the studies, in order.
func Names() []string {
	names, _ := fs.Glob(Files, "*.yaml") // The pattern is valid.
	for i, name := range names {
		names[i] = strings.TrimSuffix(name, ".yaml")
	}
	return names
}

// DataOf returns the paths of the data files that a study's text names.
func DataOf(text []byte) (paths []string) {
	words := map[string]bool{}
	for word := range strings.FieldsFuncSeq(string(text), func(r rune) bool { return strings.ContainsRune(" \r\n,{}[]", r) }) {
		if _, err := fs.Stat(Files, word); err == nil && strings.HasSuffix(word, ".csv") && !words[word] {
			words[word], paths = true, append(paths, word)
		}
	}
	return paths
}
