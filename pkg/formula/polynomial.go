package formula

// mostDegree is the greatest degree that Polynomial multiplies out.
const mostDegree = 16

// Polynomial writes n as a polynomial in variable i less centre, and returns the
// coefficients from the constant up. They may depend on other variables. It
// returns nil if the form of n does not show it to be such a polynomial.
func (g *Graph) Polynomial(n Node, i int, centre float64) []Node {
	marks := needed(g.code, []Node{n})
	known := make([][]Node, len(marks))
	for k, mark := range marks {
		switch {
		case !mark:
		case k == i:
			known[k] = []Node{g.Const(centre), g.Const(1)}
		case g.code[k].op == OpVar || !g.depends[k].Has(i):
			known[k] = []Node{Node(k)}
		default:
			known[k] = g.polynomial(g.code[k], known)
		}
	}
	return known[n]
}

func (g *Graph) polynomial(s step, known [][]Node) []Node {
	if offset, terms, ok := g.affine(&s, nil); ok {
		sum := []Node{g.Enclosed(offset.value, offset.bounds)}
		for _, t := range terms {
			sum = g.addProduct(sum, known[t.node], []Node{g.Enclosed(t.value, t.bounds)})
		}
		return sum
	}
	nothing := func() []Node { return []Node{g.Const(0)} }
	switch {
	case s.op == OpMul:
		return g.addProduct(nothing(), known[s.a], known[s.b])
	case s.op == OpDiv && len(known[s.c]) == 1:
		return g.addProduct(nothing(), known[s.a], known[s.c])
	case s.op == OpUnary && s.fn == Square:
		return g.addProduct(nothing(), known[s.a], known[s.a])
	case s.op == OpUnary && s.fn == Power && whole(s.k) && s.k > 0 && s.k <= mostDegree:
		product := known[s.a]
		for range int(s.k) - 1 {
			product = g.addProduct(nothing(), product, known[s.a])
		}
		return product
	}
	return nil
}

// addProduct returns the polynomial sum + a*b, or nil if any of them is nil.
func (g *Graph) addProduct(sum, a, b []Node) []Node {
	if sum == nil || a == nil || b == nil || len(a)+len(b)-2 > mostDegree {
		return nil
	}
	for len(sum) < len(a)+len(b)-1 {
		sum = append(sum, g.Const(0))
	}
	for j, x := range a {
		for k, y := range b {
			sum[j+k] = g.Add(sum[j+k], g.Mul(x, y))
		}
	}
	return sum
}
