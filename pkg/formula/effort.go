package formula

// Effort is like Cost, but counts each function as the number of additions that
// it takes about as long as, so that a budget of effort bounds time.
func (t *Tape) Effort() int {
	effort := t.cost
	for n := range t.code {
		switch s := &t.code[n]; {
		case s.op == OpPow:
			effort += 30
		case s.op != OpUnary || s.fn == Square || s.fn == Sqrt || s.fn == Power && whole(s.k):
		case s.fn == Exp || s.fn == Log || s.fn == Log1p || s.fn == Deviance || s.fn == Logistic || s.fn == Softplus:
			effort += 3
		default:
			effort += 30
		}
	}
	return effort
}
