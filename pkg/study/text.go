package study

import (
	"regexp"
	"strings"
	"sync"

	"github.com/bip/bip/internal/datafile"
)

// plainText gives every line the same end. Text copied from a web page or a paper is often
// spaced with no-break spaces.
var plainText = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ", "\u202f", " ")

// decodeText returns the text of a study file.
func decodeText(contents []byte, path string) (string, *Error) {
	text := datafile.Decode(string(contents))
	if strings.Contains(text, "\x00") {
		return "", Place{File: path, Line: 1}.Errorf("this is not a text file in UTF-8 or marked UTF-16").Fix("save it as UTF-8 text")
	}
	return plainText.Replace(strings.ToValidUTF8(text, "\ufffd")), nil
}

// pattern compiles a regular expression on first use, since most runs need few of them.
func pattern(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}
