package array

import (
	"slices"

	"github.com/bip/bip/internal/kernels"
)

// A Machine runs a program, and allocates nothing to do so.
type Machine struct {
	program *Program
	arrays  [][]float64
	memory  []float64
	calls   []func(dst []float64, args [][]float64)
	args    [][]float64
}

// Machine returns a new machine, whose functions are given the environment.
func (p *Program) Machine(environment any) *Machine {
	m := &Machine{program: p, arrays: slices.Clone(p.arrays), memory: make([]float64, p.size)}
	m.arrays[p.own] = m.memory
	copy(m.memory, p.scalars)
	for _, f := range p.calls {
		m.calls = append(m.calls, f.Start(environment))
	}
	return m
}

// Run reads the inputs from the arrays, and writes the outputs to them.
func (m *Machine) Run(arrays ...[]float64) {
	for i := range m.program.own {
		m.arrays[i] = arrays[i]
	}
	for i := range m.program.stages {
		s := &m.program.stages[i]
		if s.rows == 0 {
			m.once(s.code)
		}
		for from := 0; from < s.rows; from += batch {
			m.loop(s, from, min(batch, s.rows-from))
		}
	}
}

// rows returns some rows of a vector.
func (m *Machine) rows(r *ref, from, n int) []float64 {
	return m.arrays[r.array][r.offset+from*r.step:][:n]
}

func (m *Machine) whole(r *ref) []float64 { return m.rows(r, 0, r.n) }

// once runs the instructions that need no loop.
func (m *Machine) once(code []instruction) {
	v := m.memory
	for i := range code {
		switch in := &code[i]; in.op {
		case opLoad:
			v[in.to] = m.arrays[in.dst.array][in.dst.offset]
		case opStore:
			m.store(in, 0, in.dst.n)
		case opAdd:
			v[in.to] = v[in.a] + v[in.b]
		case opSub:
			v[in.to] = v[in.a] - v[in.b]
		case opMul:
			v[in.to] = v[in.a] * v[in.b]
		case opTimes:
			v[in.to] = product(v[in.a], v[in.b])
		case opDiv:
			v[in.to] = v[in.a] / v[in.b]
		case opSquare:
			v[in.to] = v[in.a] * v[in.a]
		case opPlace:
			dst := m.whole(&in.dst)
			clear(dst)
			for k, offset := range in.mixing.offsets {
				if part := m.whole(&in.args[k]); len(part) == 1 {
					dst[offset] += part[0]
				} else {
					kernels.Axpy(1, part, dst[offset:][:len(part)])
				}
			}
		case opLinear:
			in.mixing.linear.Apply(m.whole(&in.dst), m.whole(&in.args[0]))
		case opCall:
			m.args = m.args[:0]
			for k := range in.args {
				m.args = append(m.args, m.whole(&in.args[k]))
			}
			m.calls[in.a](m.whole(&in.dst), m.args)
		default:
			v[in.to] = in.at(v[in.a], v[in.b], v[in.c])
		}
	}
}

func (m *Machine) store(in *instruction, from, n int) {
	if in.dst.n == 1 {
		from, n = 0, 1
	}
	dst, stride := m.arrays[in.dst.array][in.dst.offset+from*in.dst.step:], in.dst.step
	for i, x := range m.rows(&in.args[0], from, n) {
		dst[i*stride] = x
	}
}

// loop runs the instructions of a loop on n rows.
func (m *Machine) loop(s *stage, from, n int) {
	operand := func(r *ref) []float64 { return m.rows(r, from, min(n, r.n)) }
	for i := range s.code {
		if s.streams != nil && from+2*batch <= s.rows {
			m.fetch(s.streams, from+batch, i, len(s.code))
		}
		in := &s.code[i]
		if in.op == opStore {
			m.store(in, from, n)
			continue
		}
		a, b := operand(&in.args[0]), operand(&in.args[len(in.args)-1])
		if in.op.reduces() {
			m.memory[in.to] = in.reduce(m.memory[in.to], from == 0, a, b)
			continue
		}
		dst := m.rows(&in.dst, from, n)
		switch in.op {
		case opWhere:
			choose(dst, a, operand(&in.args[1]), b)
		case opScaledAdd:
			scaledAdd(dst, a, b, m.memory[in.args[1].offset])
		default:
			in.batch(dst, a, b)
		}
	}
}

// fetch asks for one of so many parts of a batch of the streams. Asked for a little before each
// instruction, the next batch arrives while this one is computed.
func (m *Machine) fetch(streams []ref, from, part, parts int) {
	all := batch * len(streams)
	for at, end := all*part/parts&^7, all*(part+1)/parts&^7; at < end; {
		n := min(end-at, batch-at%batch)
		prefetch(m.rows(&streams[at/batch], from+at%batch, n))
		at += n
	}
}

// reduce returns a reduction's result after one more batch.
func (o *operation) reduce(result float64, first bool, a, b []float64) float64 {
	switch {
	case first && o.op <= opDot:
		result = 0
	case first:
		result = a[0]
	}
	switch o.op {
	case opSum:
		return result + sum(a)
	case opDot:
		return result + dot(a, b)
	case opLeast:
		return min(result, slices.Min(a))
	}
	return max(result, slices.Max(a))
}
