package syntax

import (
	"fmt"
	"strings"
)

// A formula past one of these limits is refused.
const (
	MaxBytes = 100_000
	MaxDepth = 200
)

// How tightly each operator binds, loosest first.
const (
	orLevel = iota + 1
	andLevel
	notLevel
	compareLevel
	addLevel
	mulLevel
	signLevel
	powLevel
)

var levels = map[Op]int{
	Or: orLevel, And: andLevel,
	Less: compareLevel, LessEqual: compareLevel, Greater: compareLevel, GreaterEqual: compareLevel,
	Equal: compareLevel, NotEqual: compareLevel,
	Add: addLevel, Sub: addLevel, Mul: mulLevel, Div: mulLevel, Pow: powLevel,
}

// Parse parses a formula. Its error is an [*Error].
func Parse(text string) (Expr, error) {
	var e Expr
	err := parse(text, func(p *parser) { e = p.expr(orLevel) })
	return e, err
}

// ParseSampling parses "observed ~ distribution". Its error is an [*Error].
func ParseSampling(text string) (observed, distribution Expr, err error) {
	err = parse(text, func(p *parser) {
		observed = p.expr(orLevel)
		if p.next().kind == endToken {
			p.fail(observed.Where(), "there is no ~", "write data ~ distribution, as in y ~ normal(mu, 1)")
		}
		p.expect("~")
		distribution = p.expr(orLevel)
	})
	return observed, distribution, err
}

// A parser reads tokens by precedence climbing. It keeps its first error, and
// from then on sees only the end of the text, so that every rule returns.
type parser struct {
	text   string
	tokens []token
	last   token
	depth  int
	err    *Error
}

func parse(text string, rule func(*parser)) error {
	if len(text) > MaxBytes {
		return &Error{Cause: fmt.Sprintf("the formula is longer than %d bytes", MaxBytes), Remedy: "move parts of it to define, and numbers to data"}
	}
	tokens, err := scan(text)
	if err != nil {
		return err
	}
	p := parser{text: text, tokens: tokens}
	rule(&p)
	if p.next().kind != endToken {
		p.unexpected("")
	}
	if p.err != nil {
		return p.err
	}
	return nil
}

func (p *parser) next() token { return p.tokens[0] }

func (p *parser) take() token {
	p.last = p.next()
	if p.last.kind != endToken {
		p.tokens = p.tokens[1:]
	}
	return p.last
}

func (p *parser) sees(symbol string) bool {
	return p.next().kind == symbolToken && p.next().text == symbol
}

func (p *parser) accept(symbol string) bool {
	if !p.sees(symbol) {
		return false
	}
	p.take()
	return true
}

func (p *parser) expect(symbol string) {
	if !p.accept(symbol) {
		p.unexpected(symbol)
	}
}

func (p *parser) since(start int) Span { return Span{start, p.last.End} }

func (p *parser) fail(span Span, cause, remedy string) {
	if p.err == nil {
		p.err = &Error{span, cause, remedy}
	}
	p.tokens = p.tokens[len(p.tokens)-1:]
}

// expr reads an expression whose operators bind at least as tightly as level.
func (p *parser) expr(level int) Expr {
	if p.depth++; p.depth > MaxDepth {
		p.fail(p.next().Span, fmt.Sprintf("the formula is nested more than %d deep", MaxDepth), "move parts of it to define")
	}
	start := p.next().Start
	x := p.operand()
	// "and" and "or" are operators only here, so they are also good names.
	for op := Op(p.next().text); levels[op] >= level; op = Op(p.next().text) {
		switch levels[op] {
		case compareLevel:
			chain := &Chain{Terms: []Expr{x}}
			for levels[Op(p.next().text)] == compareLevel {
				chain.Ops = append(chain.Ops, Op(p.take().text))
				chain.Terms = append(chain.Terms, p.expr(addLevel))
			}
			chain.Span, x = p.since(start), chain
		default:
			p.take()
			y := p.expr(min(levels[op]+1, powLevel)) // only ^ groups to the right
			x = &Binary{p.since(start), op, x, y}
		}
	}
	p.depth--
	return x
}

// operand reads a value with its prefix operators, subscripts and superscripts.
func (p *parser) operand() Expr {
	before := p.last
	t := p.take()
	var x Expr
	switch {
	case t.text == string(Not):
		x = p.expr(notLevel)
		return &Unary{p.since(t.Start), Not, x}
	case t.text == "-":
		x = p.expr(signLevel)
		return &Unary{p.since(t.Start), Sub, x}
	case t.text == "+":
		return p.expr(signLevel)
	case t.text == "√":
		x = p.expr(signLevel)
		return &Call{p.since(t.Start), "sqrt", []Expr{x}}
	case t.kind == numberToken:
		x = &Number{t.Span, t.value}
	case t.kind == nameToken && p.accept("("):
		args := p.items(")")
		x = &Call{p.since(t.Start), t.text, args}
	case t.kind == nameToken:
		x = &Name{t.Span, t.text}
	case t.text == "(":
		x = p.expr(orLevel)
		p.expect(")")
	case t.text == "[":
		items := p.items("]")
		x = &List{p.since(t.Start), items}
	default:
		p.missingOperand(before, t)
		return &Number{Span: t.Span}
	}
	for p.accept("[") {
		x = p.subscript(t.Start, x)
	}
	if p.next().kind == raisedToken {
		raised := p.take()
		x = &Binary{p.since(t.Start), Pow, x, &Number{raised.Span, raised.value}}
	}
	return x
}

func (p *parser) items(closer string) []Expr {
	var items []Expr
	for more := !p.sees(closer); more; more = p.accept(",") {
		items = append(items, p.expr(orLevel))
	}
	p.expect(closer)
	return items
}

// subscript reads what follows "x[".
func (p *parser) subscript(start int, x Expr) Expr {
	at := p.axis()
	slice, isSlice := at.(*Slice)
	isSlice = isSlice && slice.X == nil
	_, isEvent := at.(*Chain)
	switch t := p.next(); {
	case !isSlice && (t.text == string(Given) || t.text == "|"):
		p.take()
		event := p.expr(orLevel)
		at = &Binary{p.since(at.Where().Start), Given, at, event}
	case !isEvent && p.accept(","):
		columns := p.axis()
		p.expect("]")
		return &Section{p.since(start), x, at, columns}
	}
	if p.expect("]"); isSlice {
		return &Slice{p.since(start), x, slice.From, slice.To}
	}
	return &Index{p.since(start), x, at}
}

// axis reads a formula, or from:to as a Slice of nothing.
func (p *parser) axis() Expr {
	start := p.next().Start
	var from, to Expr
	if !p.sees(":") {
		from = p.expr(orLevel)
	}
	if !p.accept(":") {
		return from
	}
	if !p.sees("]") && !p.sees(",") {
		to = p.expr(orLevel)
	}
	return &Slice{Span: p.since(start), From: from, To: to}
}

func (p *parser) missingOperand(before, t token) {
	switch {
	case t.text == "|":
		p.fail(t.Span, "|...| is not read as an absolute value", "write abs(...)")
	case t.kind != endToken:
		p.fail(t.Span, "a value is missing before "+t.Of(p.text), "add a number or a name there")
	case before.kind != endToken:
		p.fail(t.Span, "a value is missing after "+before.Of(p.text), "finish the formula")
	default:
		p.fail(t.Span, "the formula is empty", "write one, or remove the entry")
	}
}

// unexpected reports the next token, which follows a complete value where the
// symbol wanted, or else the end of the text, should be.
func (p *parser) unexpected(wanted string) {
	t := p.next()
	before, word := p.last.Of(p.text), t.Of(p.text)
	switch {
	case t.kind == endToken:
		p.fail(t.Span, "a closing "+wanted+" is missing", "add it")
	case t.text == string(Given):
		p.fail(t.Span, "given is out of place", "write it once, directly within E[...] or P[...], as in E[x given x > 0 and z > 0]")
	case t.text == "," && p.last.kind == numberToken && p.tokens[1].kind == numberToken && p.tokens[1].Start == t.End:
		p.fail(t.Span, "there is a comma in the number "+before+","+p.tokens[1].Of(p.text), "write a decimal point, and no thousands separators")
	case t.text == "," && wanted == "]":
		p.fail(t.Span, "[...] holds one formula, not several", "join events with and")
	case t.kind == numberToken && p.last.kind == numberToken:
		p.fail(t.Span, "the number "+before+" is followed by "+word, "write one number without separators, or put an operator between them")
	case t.text == "|" && wanted == "~":
		p.fail(t.Span, "the likelihood has a condition before its ~", "leave it out, as in y ~ normal(mu, 1)")
	case t.text == "(" && p.last.kind == raisedToken:
		p.fail(t.Span, "an operator is missing before (", "to multiply, put * there; for sin²(x), write sin(x)^2")
	case p.last.kind == numberToken && t.text == "x" && p.tokens[1].value == 10:
		p.fail(t.Span, "the letter x stands between "+before+" and 10", "to multiply, write "+before+"*10")
	case p.last.kind == numberToken && p.last.End == t.Start && strings.TrimRight(word, "0123456789") == "D":
		p.fail(t.Span, "the number "+before+" is followed by "+word, "write an exponent with e, as in 1.5e-3; to multiply, write "+before+"*"+word)
	case p.last.kind == nameToken && (t.kind == nameToken || t.kind == numberToken):
		p.fail(t.Span, "an operator is missing between "+before+" and "+word, "to multiply, write "+before+"*"+word+"; to call a function, write "+before+"("+word+")")
	case t.kind == numberToken || t.kind == nameToken || t.text == "(" || t.text == "√":
		p.fail(t.Span, "an operator is missing between "+before+" and "+word, "to multiply, write "+before+"*"+word)
	case wanted != "":
		p.fail(t.Span, "there is "+word+" where "+wanted+" should be", "check the brackets and operators")
	default:
		p.fail(t.Span, "the "+word+" after "+before+" is out of place", "check the brackets and operators")
	}
}
