package study

import (
	"errors"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"

	"github.com/bip/bip/internal/suggest"
)

const spaceAfterColon = "write key: value, with the space"

var (
	// tightColon matches "key:value", which YAML takes for one word.
	tightColon = pattern(`^[\s-]*[\pL_][\pL\pN_]*:[^\s\\/]`)
	// tightFlowColon matches the same inside braces.
	tightFlowColon = pattern(`[{,]\s*\pL+:\S`)
	// entryLine splits "key: value # comment" or "- value" into its start and its value.
	entryLine = pattern(`^\s*(- +|[^\s:#{\[][^:#]*: +)(.*?)(\s+#.*)?\s*$`)
)

// explainYAML rewords the YAML parser's error for the mistakes that people make.
func explainYAML(err error, text, file string) *Error {
	fault, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return Place{file, 1}.Errorf("this is not valid YAML: %v", err).Fix("check the indentation, quotes and brackets")
	}
	if at := strings.IndexFunc(text, func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }); at >= 0 {
		return Place{file, 1 + strings.Count(text[:at], "\n")}.Errorf("this line has a control character").Fix("retype it")
	}
	lines := strings.Split(text+"\n", "\n")
	number := min(max(fault.Mark.Line, 1), len(lines))
	place, line := Place{file, number}, lines[number-1]
	before := string([]rune(line)[:min(max(fault.Mark.Column-1, 0), len([]rune(line)))])
	opened := Place{file, max(fault.ContextMark.Line, 1)}
	inFlow := strings.Contains(fault.ContextMsg, "flow")
	var start, formula string
	if parts := entryLine().FindStringSubmatch(line); parts != nil {
		start, formula = parts[1], parts[2]
	}
	quoted := suggest.Excerpt(start + `"` + formula + `"`)
	switch indent := line[:len(line)-len(strings.TrimLeftFunc(line, unicode.IsSpace))]; {
	case strings.Contains(fault.Message, "max depth"):
		return tooDeep(place)
	case strings.HasPrefix(line, "```"):
		return place.Errorf("this line is a Markdown fence").Fix("remove it")
	case strings.Contains(indent, "\t") && !inFlow:
		return place.Errorf("this line is indented with a tab, which YAML forbids").Fix("indent with spaces")
	case tightColon().MatchString(line) || inFlow && tightFlowColon().MatchString(line):
		return place.Errorf("a colon has no space after it").Fix(spaceAfterColon)
	case number > 1 && tightColon().MatchString(lines[number-2]):
		return Place{file, number - 1}.Errorf("a colon has no space after it").Fix(spaceAfterColon)
	case inFlow && strings.HasPrefix(line[len(before):], "[") && !strings.HasSuffix(before, " "):
		return place.Errorf("YAML does not allow a formula's [ inside { } or [ ]").
			Fix(`put the formula in quotes, as in {mean: "E[x] = 0"}, or on a line of its own`)
	case inFlow && strings.HasPrefix(line[len(before):], ","):
		return place.Errorf("a value is missing before a comma").Fix("fill it in, or remove the comma")
	case inFlow:
		return opened.Errorf("the bracket that opens here is not closed, or a comma is missing inside it").Fix("add it")
	case strings.Contains(fault.ContextMsg, "quoted") && strings.Contains(line, `\`):
		return place.Errorf("a backslash inside double quotes starts an escape").Fix("write paths with /")
	case strings.Contains(fault.ContextMsg, "quoted"):
		return opened.Errorf("the quote that opens here is not closed").Fix("close it")
	case strings.HasPrefix(formula, "|"):
		return place.Errorf("YAML reads a leading | as the start of a block of text").Fix("write abs(x) for |x|")
	case strings.HasPrefix(formula, "!"):
		return place.Errorf("YAML reads a leading ! as a tag").Fix("write not in place of !")
	case len(before) >= len(indent)+len(start) && formula != "" && strings.ContainsAny(formula[:1], "-[{>*&%@`?\"'"):
		return place.Errorf("YAML gives a leading %s a meaning of its own", formula[:1]).Fix("put the whole value in quotes: %s", quoted)
	case strings.Contains(formula+" ", ": "):
		return place.Errorf("YAML reads the colon inside this value as the end of another key").
			Fix("start a new line for a new key, or put the value in quotes: %s", quoted)
	case strings.Contains(fault.Message, "expected ':'"):
		return opened.Errorf("this line has no colon").Fix(spaceAfterColon)
	case strings.Contains(fault.Message, "mapping values") || strings.Contains(fault.ContextMsg, "block"):
		return place.Errorf("this line does not fit the lines above it").
			Fix("indent the entries under one key equally, and check that the line above has its colon")
	}
	return place.Errorf("this is not valid YAML: %s", fault.Message).Fix("check the indentation, quotes and brackets")
}
