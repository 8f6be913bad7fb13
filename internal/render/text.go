// Package render writes numbers, tables, CSV and JSON for people and programs.
// Whatever passes through it is safe to show in a terminal.
package render

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Safe returns text as one line, with control characters, direction overrides
// and invalid bytes written as Go escapes.
func Safe(text string) string {
	if !strings.ContainsFunc(text, unsafeRune) {
		return text
	}
	var line strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if unsafeRune(r) {
			quoted := strconv.QuoteToASCII(text[:size])
			line.WriteString(quoted[1 : len(quoted)-1])
		} else {
			line.WriteRune(r)
		}
		text = text[size:]
	}
	return line.String()
}

func unsafeRune(r rune) bool { return r == utf8.RuneError || !unicode.IsGraphic(r) }

// Formula returns a formula, which may have been written over several lines, as one safe line.
func Formula(text string) string { return Safe(strings.Join(strings.Fields(text), " ")) }

// List joins names as in a sentence: "a", "a and b", "a, b and c".
func List(names []string) string {
	last := len(names) - 1
	if last < 1 {
		return Safe(strings.Join(names, ""))
	}
	return Safe(strings.Join(names[:last], ", ") + " and " + names[last])
}

// Count returns n with its noun: "1 task", "2 tasks".
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.FormatInt(int64(n), 10) + " " + noun
}
