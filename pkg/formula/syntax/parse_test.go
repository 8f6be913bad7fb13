package syntax_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/bip/bip/pkg/formula/syntax"
)

// bracketed writes a tree with every grouping shown.
func bracketed(e syntax.Expr) string {
	list := func(items []syntax.Expr) string {
		parts := make([]string, len(items))
		for i, item := range items {
			parts[i] = bracketed(item)
		}
		return strings.Join(parts, ", ")
	}
	switch e := e.(type) {
	case *syntax.Number:
		return fmt.Sprint(e.Value)
	case *syntax.Name:
		return e.Name
	case *syntax.Unary:
		return fmt.Sprintf("(%s %s)", e.Op, bracketed(e.X))
	case *syntax.Binary:
		return fmt.Sprintf("(%s %s %s)", bracketed(e.X), e.Op, bracketed(e.Y))
	case *syntax.Chain:
		return fmt.Sprintf("(%s %s)", e.Ops, list(e.Terms))
	case *syntax.Call:
		return e.Name + "(" + list(e.Args) + ")"
	case *syntax.Index:
		return bracketed(e.X) + "[" + bracketed(e.At) + "]"
	case *syntax.Slice:
		return bracketed(e.X) + "[" + bracketed(e.From) + ":" + bracketed(e.To) + "]"
	case *syntax.Section:
		return bracketed(e.X) + "[" + bracketed(e.Rows) + ", " + bracketed(e.Columns) + "]"
	case *syntax.List:
		return "[" + list(e.Items) + "]"
	}
	return ""
}

func TestFormulasReadAsInAPaper(t *testing.T) {
	for text, want := range map[string]string{
		"u[1:, k + 1][:, :2]":       "u[[1:], (k + 1)][[:], [:2]]",
		"E[u[1:]]":                  "E[u[1:]]",
		"-x^2":                      "(- (x ^ 2))",
		"-2**2":                     "(- (2 ^ 2))",
		"2^-1*x":                    "((2 ^ (- 1)) * x)",
		"2^-x^2":                    "(2 ^ (- (x ^ 2)))",
		"a^b^c":                     "(a ^ (b ^ c))",
		"a - b - c":                 "((a - b) - c)",
		"a/b*c":                     "((a / b) * c)",
		"-a*b + +c":                 "(((- a) * b) + c)",
		"1.5e11 + .5 + 2. + 1E-4":   "(((1.5e+11 + 0.5) + 2) + 0.0001)",
		"99999999999999999999":      "1e+20",
		"a < b <= c":                "([< <=] a, b, c)",
		"(a < b) < c":               "([<] ([<] a, b), c)",
		"a = b or a == c":           "(([=] a, b) or ([=] a, c))",
		"not x < 1 and p or q":      "(((not ([<] x, 1)) and p) or q)",
		"p or q and not r":          "(p or (q and (not r)))",
		"or > 1 or and < 2":         "(([>] or, 1) or ([<] and, 2))",
		"in + len*lambda":           "(in + (len * lambda))",
		"E[E] >= P[P > 1]":          "([>=] E[E], P[([>] P, 1)])",
		"u[3][1:] + u[:n-1]":        "(u[3][1:] + u[:(n - 1)])",
		"max(0, f()) * [a, 2][g]":   "(max(0, f()) * [a, 2][g])",
		"−θ² ≤ 2×10⁻³":              "([<=] (- (θ ^ 2)), (2 * (10 ^ -3)))",
		"（a — b）• c ＋ d":            "(((a - b) * c) + d)",
		"E[x]² ≠ √x·y ÷ 1e−3":       "([!=] (E[x] ^ 2), ((sqrt(x) * y) / 0.001))",
		"\u00b5\u2009+\u200b𝑥 + θ₁": "((\u03bc + x) + θ1)",
	} {
		e, err := syntax.Parse(text)
		if err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got := bracketed(e); got != want {
			t.Errorf("%s reads as %s, want %s", text, got, want)
		}
	}
}

func TestErrorsNameTheFaultAndTheFix(t *testing.T) {
	for _, c := range []struct{ text, at, message string }{
		{"x//2", "//", "write / to divide"},
		{"2x", "x", "write 2*x"},
		{"(a)(b)", "(", "operator is missing"},
		{"1 000", "000", "without separators"},
		{"x < 0,5", ",", "comma in the number 0,5"},
		{"E[x", "", "closing ] is missing"},
		{"(x]", "]", "] where ) should be"},
		{"x)", ")", "out of place"},
		{"x +", "", "missing after +"},
		{"x * * 2", "*", "missing before *"},
		{"", "", "empty"},
		{"P[|x| > 1]", "|", "abs("},
		{"P[a > 0, b]", ",", "join events with and"},
		{"E[x given x > 0 given z > 0]", "given", "write it once"},
		{"E[x given]", "]", "missing before ]"},
		{"a && b", "&&", "write and"},
		{"x =< 1", "=<", "write <="},
		{"5%", "%", "fraction"},
		{"1e999", "1e999", "below 1.8e308"},
		{"x @ 1", "@", "U+0040"},
		{`x \le 1`, `\`, `<= for \le`},
		{"x ∈ [0, 1]", "∈", "0 <= x <= 1"},
		{"¾*x", "¾", "write (3/4)"},
		{"x⁰·⁵", "⁰", "x^0.5"},
		{"x⁻ⁿ", "⁻", "x^(-n)"},
		{"sin²(x)", "(", "sin(x)^2"},
		{"sin x", "x", "write sin(x)"},
		{"1.5 x 10^3", "x", "write 1.5*10"},
		{"1.5D-3", "D", "1.5e-3"},
		{"x.^2", ".^", "write ^"},
		{"∑x", "∑", "sum("},
		{"x + ２", "２", "write 2"},
		{strings.Repeat("(", 500), "(", "nested more than 200"},
		{strings.Repeat("x+", 60000), "", "longer than"},
	} {
		_, err := syntax.Parse(c.text)
		fault, ok := errors.AsType[*syntax.Error](err)
		if !ok || fault.Of(c.text) != c.at || !strings.Contains(err.Error(), c.message) {
			t.Errorf("%.20s: got %v, want an error at %q with %q", c.text, err, c.at, c.message)
		}
	}
}

func TestSampling(t *testing.T) {
	observed, distribution, err := syntax.ParseSampling("log(y) ∼ normal(a, 1)")
	if err != nil || bracketed(observed) != "log(y)" || bracketed(distribution) != "normal(a, 1)" {
		t.Errorf("got %s ~ %s, %v", bracketed(observed), bracketed(distribution), err)
	}
	if _, _, err := syntax.ParseSampling("y = normal(a, 1)"); err == nil || !strings.Contains(err.Error(), "no ~") {
		t.Errorf("a line without ~ gave %v", err)
	}
}

func TestNaNSpreadsUnlessSettled(t *testing.T) {
	nan := math.NaN()
	if syntax.And.Apply(0, nan) != 0 || syntax.Or.Apply(nan, 1) != 1 {
		t.Error("a settled and or or is undefined")
	}
	for _, op := range []syntax.Op{syntax.And, syntax.Less, syntax.NotEqual, syntax.Pow} {
		if got := op.Apply(1, nan); !math.IsNaN(got) {
			t.Errorf("1 %s NaN = %v", op, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("-2 < E[θ² given u[1:]] and not max(1e3, .5)")
	f.Fuzz(func(t *testing.T, text string) {
		inside := func(s syntax.Span) bool { return 0 <= s.Start && s.Start <= s.End && s.End <= len(text) }
		e, err := syntax.Parse(text)
		if fault, ok := errors.AsType[*syntax.Error](err); ok {
			if !inside(fault.Span) {
				t.Errorf("the error lies at %v", fault.Span)
			}
			return
		}
		syntax.Walk(e, func(part syntax.Expr) bool {
			if !inside(part.Where()) {
				t.Errorf("a part lies at %v", part.Where())
			}
			return true
		})
	})
}

func ExampleParse() {
	const text = "0 ≤ E[θ²] <= k"
	e, _ := syntax.Parse(text)
	chain := e.(*syntax.Chain)
	fmt.Println(chain.Ops, chain.Terms[1].Where().Of(text))

	_, err := syntax.Parse("2x + 1")
	fmt.Println(err)
	// Output:
	// [<= <=] E[θ²]
	// an operator is missing between 2 and x; to multiply, write 2*x
}
