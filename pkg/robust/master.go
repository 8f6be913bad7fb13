package robust

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/interval/elementary"
	"github.com/bip/bip/pkg/robust/internal/simplex"
)

// master is the linear program over a pool of points. Row 0 sums the weights,
// and row 1+r is the system's row r.
//
// Its first columns are not points. Each row r has the two unit columns 2r and
// 2r+1, of sign + and -: the first is a slack if the row is an inequality, and the
// others are artificial. Then comes the blend, an average of points.
type master struct {
	*system
	lp *simplex.Program
	// rowScale multiplies each row, and an atom's scale its column, to a size near
	// 1. Both are powers of two.
	rowScale []float64
	atoms    []atom
	// data holds each atom's position and then its outputs.
	data []float64
}

type atom struct{ q, logL, scale float64 }

func newMaster(s *system) *master {
	m := &master{system: s, lp: simplex.New(1 + len(s.rows)), rowScale: make([]float64, len(s.rows))}
	for r := range s.rows {
		m.lp.Append()[1+r] = 1
		m.lp.Append()[1+r] = -1
		m.rowScale[r] = 1
	}
	m.lp.Append()
	m.lp.Barred[m.blend()] = true
	usual := 48 + 3*len(s.rows)
	m.atoms, m.data = make([]atom, 0, usual), make([]float64, 0, usual*m.stride())
	return m
}

func (m *master) blend() int { return 2 * len(m.rows) }

// column returns the column of atom a.
func (m *master) column(a int) int { return m.blend() + 1 + a }

// atomOf returns the atom in a column, or a negative number.
func (m *master) atomOf(column int) int { return column - m.column(0) }

func (m *master) artificial(column int) bool {
	return column < m.blend() && (column%2 == 1 || m.rows[column/2].equal)
}

func (m *master) stride() int { return m.space.Dim() + len(m.nodes) }

func (m *master) position(a int) []float64 { return m.data[a*m.stride():][:m.space.Dim()] }

func (m *master) outputs(a int) []float64 {
	return m.data[a*m.stride()+m.space.Dim():][:len(m.nodes)]
}

// add puts x in the pool, unless no prior may use it.
func (m *master) add(x []float64) bool {
	out := m.evaluate(x)
	if out == nil || !m.accurate(x, out) {
		return false
	}
	m.insert(x, out)
	return true
}

func (m *master) insert(x, out []float64) {
	m.data = append(append(m.data, x...), out...)
	m.atoms = append(m.atoms, atom{q: out[outQuantity], logL: out[outLogLikelihood]})
	m.lp.Append()
	m.fill(len(m.atoms) - 1)
}

// fill writes an atom's column.
func (m *master) fill(a int) {
	column, rows := m.lp.Column(m.column(a)), m.outputs(a)[outRows:]
	size := 1.0
	column[0] = 1
	for r, h := range rows {
		column[1+r] = max(-largest, min(largest, h*m.rowScale[r]))
		size = max(size, math.Abs(column[1+r]))
	}
	m.atoms[a].scale = inversePower(size)
	for i := range column {
		column[i] *= m.atoms[a].scale
	}
}

// inversePower returns a power of two near 1/x.
func inversePower(x float64) float64 {
	_, exponent := math.Frexp(x)
	return math.Ldexp(1, max(-1000, min(1000, 1-exponent)))
}

// typicalScales returns row scales that suit the present pool.
func (m *master) typicalScales() []float64 {
	scales, counts := make([]float64, len(m.rows)), new([1 << 11]int32)
	for r := range m.rows {
		// The lower quartile's exponent is all that matters.
		total, exponent := 0, len(counts)
		for a := range m.atoms {
			if h := math.Abs(m.outputs(a)[outRows+r]); h > 0 && h < largest {
				e := int(math.Float64bits(h) >> 52)
				counts[e]++
				total, exponent = total+1, min(exponent, e)
			}
		}
		scales[r] = 1
		for seen := 0; seen < total; exponent++ {
			if seen <= total/4 {
				scales[r] = inversePower(math.Ldexp(1, exponent-1023))
			}
			seen, counts[exponent] = seen+int(counts[exponent]), 0
		}
	}
	return scales
}

func (m *master) setScales(scales []float64) {
	m.rowScale = scales
	for r, row := range m.rows {
		m.lp.Limits[1+r] = row.limit * scales[r]
	}
	for a := range m.atoms {
		m.fill(a)
	}
}

// truncate drops the atoms from count on. None of them may be basic.
func (m *master) truncate(count int) {
	m.atoms, m.data = m.atoms[:count], m.data[:count*m.stride()]
	m.lp.Truncate(m.column(count))
}

// purge drops the older half of the idle atoms beyond the first keep, once the
// pool is crowded. The duals have long since moved away from them.
func (m *master) purge(keep int) {
	if len(m.atoms)-keep < 64+16*len(m.rows) {
		return
	}
	data, count := slices.Clone(m.data), len(m.atoms)
	m.truncate(keep)
	for a := keep; a < count; a++ {
		place := slices.Index(m.lp.Basis, m.column(a))
		if place >= 0 {
			m.lp.Basis[place] = m.column(len(m.atoms))
		}
		if record := data[a*m.stride():][:m.stride()]; place >= 0 || a >= (keep+count)/2 {
			m.insert(record[:m.space.Dim()], record[m.space.Dim():])
		}
	}
}

// setCosts makes the gains of o the costs of the atoms.
func (m *master) setCosts(o *objective) {
	costs := m.lp.Cost[m.column(0):]
	for a, atom := range m.atoms {
		costs[a] = o.gain(atom.q, atom.logL, atom.scale)
	}
}

// logSize returns about the log of the mean magnitude of o's gain under the
// present weights. If that is 0 it turns to the greatest gain in the pool.
func (m *master) logSize(o *objective) float64 {
	size := math.Inf(-1)
	for i, column := range m.lp.Basis {
		if a := m.atomOf(column); a >= 0 && m.lp.Values[i] > 0 {
			atom := m.atoms[a]
			size = max(size, o.logGain(atom.q, atom.logL)+elementary.Log(m.lp.Values[i]*atom.scale))
		}
	}
	if math.IsInf(size, -1) {
		for _, atom := range m.atoms {
			if o.excess(atom.q) > 0 {
				size = max(size, o.logGain(atom.q, atom.logL))
			}
		}
	}
	return size
}

// maximise solves the program for o's gain, and sets o's shift and duals. The
// shift follows the solution, so that likelihoods e^20000 apart are compared
// where it matters. It reports false if the basis is lost.
func (m *master) maximise(o *objective) bool {
	const mostShifts, drift = 200, 12
	before := math.NaN()
	for range mostShifts {
		m.setCosts(o)
		if !m.lp.Solve() {
			return false
		}
		size := m.logSize(o)
		// A shift so low that it caps other gains can lead back here, where they are true.
		if math.IsInf(size, -1) || size < o.Shift-logProductCap && math.Abs(size-before) < drift {
			break
		}
		if math.Abs(size-o.Shift) < drift {
			if !m.temper(o, elementary.Exp(size-o.Shift)) {
				return false
			}
			break
		}
		before, o.Shift = o.Shift, size
	}
	m.readDuals(o)
	return true
}

// temper drives out basic atoms that have no weight and a loss far beyond the size
// of the solution's gains. They make the duals as huge, and the rest is lost in
// their rounding. Losses are capped instead, as tightly as leaves the solution
// alone; duals for the capped program hold for the true one too.
func (m *master) temper(o *objective, size float64) bool {
	const step = 1e4
	lp := m.lp
	var worst float64
	for i, column := range lp.Basis {
		if lp.Values[i] == 0 {
			worst = min(worst, lp.Cost[column])
		}
	}
	for floor := -step * size; floor > worst; floor *= step {
		var capped []int
		for column, cost := range lp.Cost {
			if i := slices.Index(lp.Basis, column); cost < floor && (i < 0 || lp.Values[i] == 0) {
				lp.Cost[column], capped = floor, append(capped, column)
			}
		}
		if !lp.Solve() {
			return false
		}
		used := false
		for i, column := range lp.Basis {
			used = used || lp.Values[i] > 0 && slices.Contains(capped, column)
		}
		if !used {
			return true
		}
		if m.setCosts(o); !lp.Solve() {
			return false
		}
	}
	return true
}

// stretch moves the basis to the atoms with the greatest moments. Beside atoms near 0,
// the gain of one that is 1e50 away is lost in rounding, however much it could add
// together with another as far on the other side.
func (m *master) stretch() {
	basis := slices.Clone(m.lp.Basis)
	for a := range m.atoms {
		m.lp.Cost[m.column(a)] = 1
	}
	if !m.lp.Solve() {
		copy(m.lp.Basis, basis)
	}
}

func (m *master) readDuals(o *objective) {
	o.Duals = o.Duals[:0]
	for r, row := range m.rows {
		y := m.lp.Duals[1+r] * m.rowScale[r]
		if !row.equal {
			y = max(0, y)
		}
		o.Duals = append(o.Duals, y)
	}
}

// optimum returns the program's value, which is also that of φ at each basic atom.
func (m *master) optimum() float64 { return m.lp.Duals[0] }

// solution returns the present weights as a prior, in the memory of the one given.
func (m *master) solution(p prior) prior {
	p = p[:0]
	for i, column := range m.lp.Basis {
		if a := m.atomOf(column); a >= 0 {
			if weight := m.lp.Values[i] * m.atoms[a].scale; weight > 0 {
				p = append(p, mass{weight, m.position(a), m.outputs(a)})
			}
		}
	}
	return p
}
