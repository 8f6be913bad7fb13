package formula

import "slices"

// expand multiplies out the sum of nodes into terms that are not affine.
// Operands come before their users, so all the uses of the latest node are known.
func (g *Graph) expand(nodes []Node) (constant number, terms []term) {
	p := pending{make([]term, 0, len(nodes)+7), make([]run, 0, 8)}
	for _, n := range nodes {
		if s := &g.code[n]; s.op == OpConst {
			constant = constant.plus(number{s.k, g.Range(n)})
		} else {
			p.terms = append(p.terms, term{exactly(1), n})
		}
	}
	for p.enter(0); len(p.runs) > 0; {
		t := p.take()
		for len(p.runs) > 0 && p.runs[0].last == t.node {
			t.number = t.plus(p.take().number)
		}
		from := len(p.terms)
		offset, more, ok := g.affine(&g.code[t.node], p.terms)
		if !ok {
			if t.number != exactly(0) || !g.finite(t.node) {
				terms = append(terms, t)
			}
			continue
		}
		constant, p.terms = constant.plus(t.times(offset)), more
		if t.number != exactly(1) {
			for i := range more[from:] {
				more[from+i].number = t.times(more[from+i].number)
			}
		}
		p.enter(from)
	}
	slices.Reverse(terms)
	return constant, terms
}

// pending holds the multiples that are yet to be expanded, by rising node. Those from one step make a run,
// and the runs are merged through a heap, which stays short because a long sum's terms are in order.
type pending struct {
	terms []term
	// runs is a heap, with the run of the latest node first.
	runs []run
}

// A run is terms[from:to] of a pending, and last is the node that ends it.
type run struct {
	from, to int
	last     Node
}

// before keeps the uses of one node in the order in which they came.
func (r run) before(other run) bool {
	return r.last > other.last || r.last == other.last && r.to < other.to
}

// enter splits the terms from an index on into rising runs.
func (p *pending) enter(from int) {
	for to := from + 1; to <= len(p.terms); to++ {
		if to < len(p.terms) && p.terms[to-1].node < p.terms[to].node {
			continue
		}
		r, i := run{from, to, p.terms[to-1].node}, len(p.runs)
		for p.runs = append(p.runs, r); i > 0 && r.before(p.runs[(i-1)/2]); i = (i - 1) / 2 {
			p.runs[i] = p.runs[(i-1)/2]
		}
		p.runs[i], from = r, to
	}
}

// take removes one use of the latest node.
func (p *pending) take() term {
	r := p.runs[0]
	r.to--
	t := p.terms[r.to]
	if r.to > r.from {
		r.last = p.terms[r.to-1].node
	} else if r, p.runs = p.runs[len(p.runs)-1], p.runs[:len(p.runs)-1]; len(p.runs) == 0 {
		return t
	}
	i := 0
	for child := 1; child < len(p.runs); i, child = child, 2*child+1 {
		if child+1 < len(p.runs) && p.runs[child+1].before(p.runs[child]) {
			child++
		}
		if !p.runs[child].before(r) {
			break
		}
		p.runs[i] = p.runs[child]
	}
	p.runs[i] = r
	return t
}
