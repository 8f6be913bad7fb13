package study

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// readFile returns the bytes of a file that the entry at place names.
func readFile(path string, place Place, limit int64) ([]byte, *Error) {
	tooLarge := place.Errorf("%s is larger than %d MB", path, limit>>20).Fix("keep only what the study needs, with long columns in a data file")
	if info, err := os.Stat(path); err == nil && info.Size() > limit {
		return nil, tooLarge
	}
	var raw []byte
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		raw, err = io.ReadAll(io.LimitReader(file, limit+1)) // a pipe has no size
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	switch {
	case err != nil:
		return nil, place.Errorf("cannot read %s: %v", path, err).Fix("check the path and the file's permissions")
	case int64(len(raw)) > limit:
		return nil, tooLarge
	}
	return raw, nil
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// decodeText returns a file's text with \n for every line end.
func decodeText(raw []byte, path string) (string, *Error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), raw)
	text := string(decoded)
	if err != nil || strings.Contains(text, "\x00") {
		return "", Place{File: path, Line: 1}.Errorf("this is not a text file in UTF-8 or marked UTF-16").
			Fix("save it as UTF-8 text; from a spreadsheet, choose CSV UTF-8")
	}
	return lineEnds.Replace(text), nil
}

func formatNumber(value float64) string { return strconv.FormatFloat(value, 'g', -1, 64) }

// pattern compiles a regular expression on first use, since most runs need few of them.
func pattern(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}
