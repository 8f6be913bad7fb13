// Package syntax parses formulas into trees.
//
// It knows no names: whether E[x] is an expectation or an element of a column
// called E is for the caller to decide.
package syntax

import "math"

// An Expr is one of *Number, *Name, *Unary, *Binary, *Chain, *Call, *Index,
// *Slice, *Section and *List.
type Expr interface {
	Where() Span
}

// A Span is the bytes [Start, End) of a formula's text.
type Span struct{ Start, End int }

// Where returns s.
func (s Span) Where() Span { return s }

// Of returns the part of text that s covers.
func (s Span) Of(text string) string { return text[s.Start:s.End] }

type (
	// A Number is a finite literal.
	Number struct {
		Span
		Value float64
	}
	// A Name is an identifier, in the form that [Fold] gives.
	Name struct {
		Span
		Name string
	}
	// A Unary is -X or not X.
	Unary struct {
		Span
		Op Op
		X  Expr
	}
	// A Binary is arithmetic, "and", "or" or, as the At of an Index, "given".
	Binary struct {
		Span
		Op   Op
		X, Y Expr
	}
	// A Chain is one or more comparisons: Ops[i] compares Terms[i] with Terms[i+1].
	Chain struct {
		Span
		Ops   []Op
		Terms []Expr
	}
	// A Call is Name(Args...).
	Call struct {
		Span
		Name string
		Args []Expr
	}
	// An Index is X[At].
	Index struct {
		Span
		X, At Expr
	}
	// A Slice is X[From:To]. An end that is left out is nil.
	Slice struct {
		Span
		X, From, To Expr
	}
	// A Section is X[Rows, Columns]. Each of those is a formula, or a Slice with no X.
	Section struct {
		Span
		X, Rows, Columns Expr
	}
	// A List is [Items...].
	List struct {
		Span
		Items []Expr
	}
)

// An Op is an operator, in its plain spelling.
type Op string

// The operators. Sub is also the unary minus.
const (
	Add          Op = "+"
	Sub          Op = "-"
	Mul          Op = "*"
	Div          Op = "/"
	Pow          Op = "^"
	Less         Op = "<"
	LessEqual    Op = "<="
	Greater      Op = ">"
	GreaterEqual Op = ">="
	Equal        Op = "="
	NotEqual     Op = "!="
	And          Op = "and"
	Or           Op = "or"
	Not          Op = "not"
	Given        Op = "given"
)

// Apply returns x op y for an operator of two operands. Truth is 1 or 0. NaN
// spreads, except past an "and" or "or" that the other operand settles.
func (op Op) Apply(x, y float64) float64 {
	switch {
	case op == And && (x == 0 || y == 0):
		return 0
	case op == Or && (x == 1 || y == 1):
		return 1
	case math.IsNaN(x) || math.IsNaN(y):
		return math.NaN()
	}
	var holds bool
	switch op {
	case Add:
		return x + y
	case Sub:
		return x - y
	case Mul:
		return x * y
	case Div:
		return x / y
	case Pow:
		return math.Pow(x, y)
	case Less:
		holds = x < y
	case LessEqual:
		holds = x <= y
	case Greater:
		holds = x > y
	case GreaterEqual:
		holds = x >= y
	case Equal:
		holds = x == y
	case NotEqual:
		holds = x != y
	case And:
		holds = true
	}
	if holds {
		return 1
	}
	return 0
}

// Constants holds the built-in numbers by name.
var Constants = map[string]float64{"pi": math.Pi, "π": math.Pi, "inf": math.Inf(1), "∞": math.Inf(1)}

// Walk calls visit for e and then, if visit returned true, for each part of e
// in the order written.
func Walk(e Expr, visit func(Expr) bool) {
	if e == nil || !visit(e) {
		return
	}
	var parts []Expr
	switch e := e.(type) {
	case *Unary:
		parts = []Expr{e.X}
	case *Binary:
		parts = []Expr{e.X, e.Y}
	case *Chain:
		parts = e.Terms
	case *Call:
		parts = e.Args
	case *Index:
		parts = []Expr{e.X, e.At}
	case *Slice:
		parts = []Expr{e.X, e.From, e.To}
	case *Section:
		parts = []Expr{e.X, e.Rows, e.Columns}
	case *List:
		parts = e.Items
	}
	for _, part := range parts {
		Walk(part, visit)
	}
}

// An Error is a fault in a formula's text.
type Error struct {
	Span
	Cause, Remedy string
}

func (e *Error) Error() string { return e.Cause + "; " + e.Remedy }
