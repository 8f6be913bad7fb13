package study

import (
	"slices"
	"strings"

	"github.com/bip/bip/internal/suggest"
)

// DefaultLevel is the probability of an interval when a study gives none.
const DefaultLevel = 0.95

// Each of these readers gives zero for null, which leaves an option to its default.

// choice returns one of some words.
func (v value) choice(words ...string) (string, *Error) {
	if v.isNull() {
		return "", nil
	}
	if word := strings.ToLower(v.node.Value); v.isScalar() && slices.Contains(words, word) {
		return word, nil
	}
	return "", v.place.Errorf("%s is %s", v.key, v.shown()).Fix("%s", suggest.Remedy(v.node.Value, "choices", words))
}

// count returns a whole number from 1 to most.
func (v value) count(most int) (int, *Error) {
	if v.isNull() {
		return 0, nil
	}
	n, err := v.whole(1, int64(most))
	return int(n), err
}

func (v value) positive() (float64, *Error) {
	if v.isNull() {
		return 0, nil
	}
	number, err := v.finite()
	if err == nil && number <= 0 {
		err = v.place.Errorf("%s is %g", v.key, number).Fix("give a number above 0")
	}
	return number, err
}

// level returns the probability of an interval.
func (v value) level() (float64, *Error) {
	if v.isNull() {
		return 0, nil
	}
	number, ok := v.asNumber()
	if !ok || number <= 0 || number >= 1 {
		return 0, v.place.Errorf("%s is %s", v.key, v.shown()).Fix("give a probability above 0 and below 1, such as %g", DefaultLevel)
	}
	return number, nil
}

var tagPattern = pattern(`^[\pL\pN][\pL\pN_.-]*$`)

const maxTagBytes = 64

// tag returns a word that workers can offer.
func (v value) tag(kind, example string) (string, *Error) {
	if !v.isScalar() || v.isNull() || len(v.node.Value) > maxTagBytes || !tagPattern().MatchString(v.node.Value) {
		return "", v.place.Errorf("%s is not %s", v.shown(), kind).Fix("use up to %d letters, digits, dots, hyphens and underscores, as in %s", maxTagBytes, example)
	}
	return v.node.Value, nil
}

// under returns v without the first part of its key, if that is parent. Only a
// path of --set gives a key several parts.
func (v value) under(parent string) (value, bool) {
	key, ok := strings.CutPrefix(v.key, parent+".")
	v.key = key
	return v, ok
}
