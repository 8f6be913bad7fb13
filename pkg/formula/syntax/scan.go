package syntax

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	numberToken
	nameToken
	symbolToken
	// raisedToken is a whole number in superscript, as in x² and 10⁻⁴.
	raisedToken
)

type token struct {
	Span
	kind  tokenKind
	text  string // a folded name, or a symbol's plain spelling
	value float64
}

// symbols maps each spelling of one or two characters to the plain one.
var symbols = map[string]string{
	"+": "+", "-": "-", "−": "-", "–": "-", "‐": "-", "‑": "-", "—": "-", "‒": "-",
	"*": "*", "×": "*", "·": "*", "⋅": "*", "∙": "*", "∗": "*", "✕": "*", "⨯": "*", "•": "*",
	"/": "/", "÷": "/", "⁄": "/", "∕": "/", "^": "^", "**": "^", "√": "√",
	"<": "<", "<=": "<=", "≤": "<=", "⩽": "<=", "≦": "<=",
	">": ">", ">=": ">=", "≥": ">=", "⩾": ">=", "≧": ">=",
	"=": "=", "==": "=", "!=": "!=", "≠": "!=", "∧": "and", "∨": "or", "¬": "not",
	"(": "(", ")": ")", "[": "[", "]": "]", ",": ",", ":": ":", "|": "|", "∣": "|", "~": "~", "∼": "~",
}

// mistakes maps symbols of other languages to what is written here.
var mistakes = map[string]string{
	"//": "write / to divide, and # before a comment",
	"&&": "write and", "&": "write and", "||": "write or", "!": "write not, or lgamma(n + 1) for log(n!)",
	"=<": "write <=", "=>": "write >=", "<>": "write !=",
	"%": "write a percentage as a fraction, such as 0.05",
	"{": "use round brackets", "}": "use round brackets",
	"±": "write both limits, as in 1 <= E[x] <= 3", "≈": "write =, or both limits",
	"≃": "write =, or both limits", "≅": "write =, or both limits", "~=": "write !=",
	"∈": "write both limits, as in 0 <= x <= 1", "≪": "write <= and a number", "≫": "write >= and a number",
	"∑": "write sum(...)", "∏": "write exp(sum(log(...)))", "⟨": "write E[...] for a mean", "‖": "write sqrt(sum(x^2)) for a norm",
	"∛": "write x^(1/3)", "°": "write an angle in radians, such as 30*pi/180", "′": "give it a name such as x1", "'": "give it a name such as x1",
	".*": "write *, which works row by row", "./": "write /, which works row by row", ".^": "write ^, which works row by row",
	".": "write exp(x) for np.exp(x), and use _ within a name", ";": "remove it, and give each formula an entry of its own",
	`\`: latexRemedy, "$": latexRemedy,
	"#": "put a space before the # of a comment",
	"“": "remove the curly quotes", "‘": "remove the curly quotes",
}

const latexRemedy = `write a/b for \frac{a}{b}, <= for \le, * for \cdot and alpha for \alpha, with no $`

const raisedRunes = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻"

var (
	numberPattern  = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)([eE][-+−]?\d+)?`)
	raisedFraction = regexp.MustCompile(`^[·˙./][⁰¹²³⁴⁵⁶⁷⁸⁹]`)
)

func isNameRune(r rune) bool {
	return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) || r >= utf8.RuneSelf && (unicode.IsMark(r) || '₀' <= r && r <= '₉')
}

func startsName(r rune) bool { return r == '_' || unicode.IsLetter(r) }

// IsName reports whether a formula can refer to something called text.
func IsName(text string) bool {
	first, _ := utf8.DecodeRuneInString(text)
	return startsName(first) && text != string(Not) && strings.TrimFunc(text, isNameRune) == ""
}

// Words returns the runs of letters, digits and underscores in text. Every name
// in a formula is one of them.
func Words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return !isNameRune(r) })
}

// JoinWords makes a name of text, such as flow_rate of "flow rate". It is empty if there is none.
func JoinWords(text string) string {
	if name := strings.Join(Words(text), "_"); IsName(name) {
		return name
	}
	return ""
}

// Fold returns the form in which names are compared. It is Unicode's NFKC, so
// the micro sign is the letter μ, and a typeset 𝑥 is x.
func Fold(name string) string { return norm.NFKC.String(name) }

// Narrow maps a full-width character, as East Asian keyboards type it, to ASCII.
func Narrow(r rune) rune {
	if '！' <= r && r <= '～' {
		return r - '！' + '!'
	}
	return r
}

// scan splits text into tokens, the last of which is an endToken.
func scan(text string) ([]token, *Error) {
	tokens := make([]token, 0, min(len(text)/2+2, 64))
	for at := 0; ; {
		rest := strings.TrimLeftFunc(text[at:], func(r rune) bool { return unicode.IsSpace(r) || r >= utf8.RuneSelf && unicode.Is(unicode.Cf, r) })
		at = len(text) - len(rest)
		if rest == "" {
			return append(tokens, token{Span: Span{at, at}}), nil
		}
		t, err := scanToken(rest, at)
		if err != nil {
			return nil, err
		}
		tokens, at = append(tokens, t), t.End
	}
}

// scanToken reads the first token of rest, which begins at byte at of the formula.
func scanToken(rest string, at int) (token, *Error) {
	first, size := utf8.DecodeRuneInString(rest)
	run := func(member func(rune) bool) string { return rest[:len(rest)-len(strings.TrimLeftFunc(rest, member))] }
	span := func(word string) Span { return Span{at, at + len(word)} }
	number := func(kind tokenKind, word string) (token, *Error) {
		value, err := strconv.ParseFloat(strings.ReplaceAll(Fold(word), "−", "-"), 64)
		if err != nil {
			return token{}, &Error{span(word), word + " is not a number that can be computed with", "keep numbers below 1.8e308"}
		}
		return token{Span: span(word), kind: kind, value: value}, nil
	}
	switch {
	case startsName(first):
		word := run(isNameRune)
		return token{Span: span(word), kind: nameToken, text: Fold(word)}, nil
	case first == '∞':
		return token{Span: span("∞"), kind: nameToken, text: "∞"}, nil
	case first >= utf8.RuneSelf && strings.ContainsRune(raisedRunes, first):
		word := run(func(r rune) bool { return strings.ContainsRune(raisedRunes, r) })
		if strings.Trim(word, "⁺⁻") == "" || raisedFraction.MatchString(rest[len(word):]) {
			return token{}, &Error{span(word), "only a whole number can be a superscript", "write the power with ^, as in x^0.5 or x^(-n)"}
		}
		return number(raisedToken, word)
	case unicode.IsNumber(first) && strings.Contains(Fold(rest[:size]), "⁄"):
		return token{}, &Error{span(rest[:size]), rest[:size] + " is not read as a number", "write (" + strings.Replace(Fold(rest[:size]), "⁄", "/", 1) + ")"}
	}
	if first == '.' || unicode.IsDigit(first) {
		if word := numberPattern.FindString(rest); word != "" {
			return number(numberToken, word)
		}
	}
	for _, word := range []string{rest[:min(2, len(rest))], rest[:size]} {
		if plain, ok := symbols[strings.Map(Narrow, word)]; ok {
			return token{Span: span(word), kind: symbolToken, text: plain}, nil
		}
		if remedy, ok := mistakes[word]; ok {
			return token{}, &Error{span(word), word + " is not an operator", remedy}
		}
	}
	if narrow := Narrow(first); narrow != first {
		return token{}, &Error{span(rest[:size]), fmt.Sprintf("%c is a full-width character", first), fmt.Sprintf("write %c", narrow)}
	}
	if first == utf8.RuneError {
		return token{}, &Error{span(rest[:size]), "a character is not valid UTF-8", "save the file as UTF-8"}
	}
	return token{}, &Error{span(rest[:size]), fmt.Sprintf("the character %q (%U) has no meaning here", first, first), "remove or retype it"}
}
