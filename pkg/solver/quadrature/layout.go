package quadrature

import (
	"cmp"
	"slices"

	"github.com/bip/bip/pkg/interval/elementary"
)

// layout remembers the panels that an inner line ended with. The next line is
// usually much the same, and starting from them spares it the search.
type layout struct {
	stretches []stretch
	cost      int // the panels measured by the last line that searched afresh
	// After a poor start, the next few lines search afresh: more each time.
	rest, patience int
}

// begin lays the first panels, and reports whether they are remembered ones.
func (ln *line) begin() (remembered bool) {
	if m := &ln.layout; len(m.stretches) > 0 && m.rest == 0 {
		for _, s := range m.stretches {
			ln.add(s)
		}
		return true
	}
	// An endless range has a middle and tails, and so has a vast one.
	middle := stretch{lo: end{x: ln.side.Lo, kind: boundary, turns: ln.curved}, hi: end{x: ln.side.Hi, kind: boundary, turns: ln.curved}}
	var below, above stretch
	if at := min(-1, 2*ln.side.Hi); ln.openLo || ln.side.Lo < at*farthest {
		below, middle = ln.cut(middle, end{x: at})
		if below.logarithmic = true; ln.openLo {
			below.lo.kind = beyond
		}
	}
	if at := max(1, 2*ln.side.Lo); ln.openHi || ln.side.Hi > at*farthest {
		middle, above = ln.cut(middle, end{x: at})
		if above.logarithmic = true; ln.openHi {
			above.hi.kind = beyond
		}
	}
	ln.add(middle)
	for _, tail := range [2]stretch{below, above} {
		if tail.logarithmic {
			ln.add(tail)
		}
	}
	return false
}

// remember updates the layout after a line.
func (ln *line) remember(remembered bool, total estimate) {
	m := &ln.layout
	switch {
	case !remembered:
		m.rest, m.cost = max(0, m.rest-1), ln.measured
	case ln.measured < min(m.cost, len(m.stretches)+2):
		m.patience /= 2
	default:
		m.patience = min(2*m.patience+1, points/4)
		m.rest = m.patience
	}
	m.stretches = m.stretches[:0]
	if ln.moving || ln.retreated || len(ln.panels) > points || total.flaw != sound || total.size == nothing || total.isBound() {
		return
	}
	top, slight := ln.top(), total.size+elementary.Log(ln.tolerance)-4
	if !top.resolved || max(-top.lo.x, top.hi.x) >= farthest {
		return
	}
	slices.SortFunc(ln.panels, func(a, b *panel) int { return cmp.Compare(a.lo.x, b.lo.x) })
	for _, p := range ln.panels {
		s := p.stretch
		if s.tail, s.thorough = 0, false; p.size < slight && s.lo.x < top.lo.x {
			s = s.asTail(1, top.hi.x)
		} else if p.size < slight {
			s = s.asTail(-1, top.lo.x)
		}
		if n := len(m.stretches) - 1; n >= 0 && s.tail != 0 && s.lo.kind == interior && s.joins(m.stretches[n]) {
			m.stretches[n].hi = s.hi
		} else {
			m.stretches = append(m.stretches, s)
		}
	}
}

// joins reports whether s and its neighbour are parts of one tail.
func (s stretch) joins(other stretch) bool {
	return s.tail == other.tail && s.anchor == other.anchor && s.smooth == other.smooth
}

// top returns the largest panel.
func (ln *line) top() *panel {
	top := ln.panels[0]
	for _, p := range ln.panels {
		if p.size > top.size {
			top = p
		}
	}
	return top
}
