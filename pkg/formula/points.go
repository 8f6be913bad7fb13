package formula

import "math"

// Evaluator computes a tape's outputs in floating point.
type Evaluator struct {
	tape *Tape
	// values holds each step's value at the last single point, after a leading
	// slot that stands for absent operands.
	values  []float64
	outputs []float64
	columns []float64
	live    []bool
}

// Evaluator returns a new evaluator of t.
func (t *Tape) Evaluator() *Evaluator {
	e := &Evaluator{tape: t, values: make([]float64, 1+len(t.code)), outputs: make([]float64, len(t.outputs))}
	for n := range t.code {
		e.values[1+n] = t.code[n].k
	}
	return e
}

func (e *Evaluator) value(n Node) float64 { return e.values[1+n] }

// At returns the outputs at the point x. The next call overwrites them.
func (e *Evaluator) At(x []float64) []float64 {
	code, v := e.tape.code, e.values
	copy(v[1:1+len(e.tape.variables)], x)
	for n := len(e.tape.variables); n < len(code); n++ {
		switch s := &code[n]; s.op {
		case OpConst:
		case OpSum:
			sum := s.k
			for i := range s.terms {
				sum += float64(s.terms[i].value * v[1+s.terms[i].node])
			}
			v[1+n] = sum
		case OpCall:
			v[1+n] = s.function.Value(arguments(s, e.value))
		default:
			v[1+n] = s.apply(v[1+s.a], v[1+s.b], v[1+s.c])
		}
	}
	for i, n := range e.tape.outputs {
		e.outputs[i] = v[1+n]
	}
	return e.outputs
}

// A batch is cut into runs of at most longestRun points, and fewer if the steps' columns
// would not fit in cachedValues. Runs below shortRun cost more than missing the cache does,
// so for those the columns may take up to mostValues.
const (
	longestRun, cachedValues = 128, 1 << 16
	shortRun, mostValues     = 16, 1 << 20
)

// Batch sets out[i][p] to output i at point p, whose variable j is x[j][p]. It
// gives the same bits as At.
func (e *Evaluator) Batch(x, out [][]float64) {
	code, count := e.tape.code, len(out[0])
	run := max(1, min(count, longestRun, cachedValues/len(code)), min(count, shortRun, mostValues/len(code)))
	if len(e.columns) < run*(1+len(code)) {
		e.columns = make([]float64, run*(1+len(code)))
	}
	for from := 0; from < count; from += run {
		width := min(run, count-from)
		column := func(n Node) []float64 { return e.columns[int(1+n)*run:][:width] }
		for n := range code {
			switch s, to := &code[n], column(Node(n)); s.op {
			case OpVar:
				copy(to, x[n][from:])
			case OpConst, OpSum:
				for p := range to {
					to[p] = s.k
				}
				for _, t := range s.terms {
					for p, v := range column(t.node)[:len(to)] {
						to[p] += float64(t.value * v)
					}
				}
			case OpCall:
				for p := range to {
					to[p] = s.function.Value(arguments(s, func(n Node) float64 { return column(n)[p] }))
				}
			default:
				s.applyAll(to, column(s.a), column(s.b), column(s.c))
			}
		}
		for i, n := range e.tape.outputs {
			copy(out[i][from:], column(n))
		}
	}
}

// applyAll is apply over columns, with loops of their own for the cheap and
// common operations.
func (o *operation) applyAll(to, a, b, c []float64) {
	a, b, c = a[:len(to)], b[:len(to)], c[:len(to)]
	switch {
	case o.op == OpAdd:
		for p := range to {
			to[p] = a[p] + b[p]
		}
	case o.op == OpSub:
		for p := range to {
			to[p] = a[p] - b[p]
		}
	case o.op == OpMul:
		for p := range to {
			to[p] = a[p] * b[p]
		}
	case o.op == OpDiv:
		for p := range to {
			to[p] = a[p] / b[p]
		}
	case o.op == OpNeg:
		for p := range to {
			to[p] = -a[p]
		}
	case o.op == OpAbs:
		for p := range to {
			to[p] = math.Abs(a[p])
		}
	case o.op == OpUnary && o.fn == Square:
		for p := range to {
			to[p] = a[p] * a[p]
		}
	case o.op == OpUnary:
		f := functions[o.fn].value
		for p := range to {
			to[p] = f(a[p], o.k)
		}
	default:
		for p := range to {
			to[p] = o.apply(a[p], b[p], c[p])
		}
	}
}
