package render

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Object is a JSON object that keeps its members in order.
type Object []Member

// Member is a key of an [Object] with its value.
type Member struct {
	Key   string
	Value any
}

// Stream is a JSON array whose items are written as they are made, one on each line.
type Stream func(add func(item any) error) error

// Items is a JSON array whose items are made as they are written, all on one line.
type Items struct {
	Len int
	At  func(i int) any
}

// JSON writes value and a newline. Besides what [json.Marshal] takes, it takes
// an [Object], a [Stream], [Items] and a [Rounded], nested in each other or in a []any.
// Among those, and in a []float64, a float64 that is not finite is written as null.
func JSON(out io.Writer, value any) error {
	e := encoder{out: out}
	e.value(value)
	e.text = append(e.text, '\n')
	return e.flush()
}

// encoder gathers text until a stream's item, or the whole value, is complete.
type encoder struct {
	out  io.Writer
	text []byte
	err  error
}

func (e *encoder) flush() error {
	if e.err == nil {
		_, e.err = e.out.Write(e.text)
	}
	e.text = e.text[:0]
	return e.err
}

func (e *encoder) value(value any) {
	switch value := value.(type) {
	case nil:
		e.text = append(e.text, "null"...)
	case int:
		e.text = strconv.AppendInt(e.text, int64(value), 10)
	case float64:
		e.number(value)
	case Rounded:
		e.number(value.Value)
	case string:
		e.string(value)
	case Object:
		e.text = append(e.text, '{')
		for i, member := range value {
			e.comma(i)
			e.string(member.Key)
			e.text = append(e.text, ':')
			e.value(member.Value)
		}
		e.text = append(e.text, '}')
	case []any:
		e.array(len(value), func(i int) { e.value(value[i]) })
	case []float64:
		e.array(len(value), func(i int) { e.number(value[i]) })
	case [][2]float64:
		e.array(len(value), func(i int) { e.value(value[i][:]) })
	case Items:
		e.array(value.Len, func(i int) { e.value(value.At(i)) })
	case Stream:
		e.stream(value)
	default:
		e.marshal(value)
	}
}

func (e *encoder) array(count int, write func(i int)) {
	const longText = 1 << 20
	e.text = append(e.text, '[')
	for i := range count {
		e.comma(i)
		if write(i); len(e.text) > longText && e.flush() != nil {
			return
		}
	}
	e.text = append(e.text, ']')
}

func (e *encoder) comma(index int) {
	if index > 0 {
		e.text = append(e.text, ',')
	}
}

func (e *encoder) number(x float64) {
	switch {
	case math.IsNaN(x) || math.IsInf(x, 0):
		e.value(nil)
	case x == math.Trunc(x) && math.Abs(x) < 1e15:
		e.text = strconv.AppendInt(e.text, int64(x), 10)
	default:
		e.text = strconv.AppendFloat(e.text, x, 'g', -1, 64)
	}
}

func (e *encoder) string(text string) {
	if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		e.marshal(text)
		return
	}
	e.text = append(append(append(e.text, '"'), text...), '"')
}

// marshal also escapes the control characters that JSON lets through.
func (e *encoder) marshal(value any) {
	text, err := json.Marshal(value)
	if err != nil {
		e.err = err
	}
	for _, r := range string(text) {
		if !unsafeRune(r) {
			e.text = utf8.AppendRune(e.text, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			e.text = fmt.Appendf(e.text, `\u%04x`, unit)
		}
	}
}

func (e *encoder) stream(items Stream) {
	e.text = append(e.text, '[')
	count := 0
	err := items(func(item any) error {
		e.comma(count)
		count++
		e.text = append(e.text, '\n')
		e.value(item)
		return e.flush()
	})
	if err != nil {
		e.err = err
	}
	if count > 0 {
		e.text = append(e.text, '\n')
	}
	e.text = append(e.text, ']')
}
