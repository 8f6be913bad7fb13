package array

import (
	"cmp"
	"math"
	"slices"
)

// batch is the number of rows that a loop takes at a time.
const batch = 512

// An Output says where a node's value goes: element i to Offset + i*Stride of one
// of the arrays that [Machine.Run] is given.
type Output struct {
	Node                  *Node
	Array, Offset, Stride int
}

// A Program computes some outputs. It is read-only, and may be shared; each of its
// machines serves one goroutine.
type Program struct {
	stages []stage
	// arrays holds the constants, with gaps for the caller's arrays and for own.
	arrays [][]float64
	// own is the array that is a machine's memory, of which scalars is the start.
	own, size int
	scalars   []float64
	calls     []Function
}

// A stage is a list of instructions that run once or, in a loop, for each batch of rows.
type stage struct {
	rows int // 0 unless it is a loop
	code []instruction
	// streams holds the vectors of a long loop that are too large for the cache.
	streams []ref
}

// A ref is where a value lies.
type ref struct {
	array, offset int
	// step is 1 for a whole vector, and 0 for a scalar or a batch that each turn of a
	// loop overwrites.
	step int
	// n is the length of the value.
	n int
}

type instruction struct {
	operation
	// to, a, b and c are the offsets of a scalar operation, within the machine's memory.
	to, a, b, c int32
	dst         ref
	args        []ref
	kernel      kernel
	node        *Node
	call        int
}

// opStore copies its operand to an output, whose stride is dst.step. opLoad copies
// one element to the machine's memory.
const opStore, opLoad = opConst, opInput

// A value is a node of a program, after equal ones were merged.
type value struct {
	*Node
	operands []*value
	// round is the number of rounds of loops that must end before it is computed.
	round int
	// kept tells a vector that is needed outside its own loop.
	kept bool
	// last is its last user within its loop.
	last   *value
	stores []Output
	ref    ref
}

// rows returns the length of the loop that computes v, or 0.
func (v *value) rows() int {
	switch {
	case v.op.reduces():
		return v.args[0].n
	case v.op.elementwise() && v.n > 1:
		return v.n
	}
	return 0
}

// identity is the same for nodes that are seen to be equal. It has no floats and no gaps, so that
// it is hashed in one piece.
type identity struct {
	kind, bits       uint64
	n, array, offset int
	operands         [3]*value
	node             *Node
}

func (v *value) identity() identity {
	id := identity{kind: uint64(v.op) | uint64(v.fn)<<8 | uint64(v.relation)<<16, bits: math.Float64bits(v.k), n: v.n, array: v.array, offset: v.offset}
	switch copy(id.operands[:], v.operands); {
	case v.op == opConst && v.n == 1:
		id.bits = math.Float64bits(v.values[0])
	case v.op == opConst || v.op.whole():
		id.node = v.Node
	}
	return id
}

// merge returns the values that the outputs need, each after its operands.
func merge(outputs []Output) []*value {
	nodes := make([]*Node, len(outputs))
	for i, o := range outputs {
		nodes[i] = o.Node
	}
	nodes = ordered(nodes...)
	of, known := make(map[*Node]*value, len(nodes)), make(map[identity]*value, len(nodes))
	values, room, operands := make([]*value, 0, len(nodes)), make([]value, len(nodes)), make([]*value, 0, 2*len(nodes))
	for i, a := range nodes {
		for _, arg := range a.args {
			operands = append(operands, of[arg])
		}
		v := &room[i]
		v.Node, v.operands = a, operands[len(operands)-len(a.args):]
		id := v.identity()
		if known[id] == nil {
			known[id], values = v, append(values, v)
		}
		of[a] = known[id]
	}
	for _, o := range outputs {
		of[o.Node].stores = append(of[o.Node].stores, o)
	}
	return values
}

// schedule puts each value in the earliest round that it can have, and sorts them:
// within a round, what needs no loop comes first, and then the loops by length.
func schedule(values []*value) {
	for _, v := range values {
		for _, operand := range v.operands {
			round := operand.round
			if operand.op.reduces() || operand.rows() > 0 && v.rows() == 0 {
				round++
			}
			v.round = max(v.round, round)
		}
	}
	slices.SortStableFunc(values, func(a, b *value) int { return cmp.Or(a.round-b.round, a.rows()-b.rows()) })
	for _, v := range values {
		for _, operand := range v.operands {
			operand.last, operand.kept = v, operand.kept || operand.round != v.round || operand.rows() != v.rows()
		}
	}
}

// Compile returns a program for the outputs. They must not overlap an input or each other.
func Compile(outputs ...Output) *Program {
	values := merge(outputs)
	schedule(values)
	p := &Program{}
	for _, v := range values {
		for _, o := range v.stores {
			p.own = max(p.own, o.Array+1)
		}
		p.own = max(p.own, v.array+1)
	}
	p.arrays = make([][]float64, p.own+1)
	for _, v := range values {
		if v.n == 1 {
			v.ref = p.allocate(1, 0)
		}
	}
	p.scalars = make([]float64, p.size)
	rest := make([]instruction, 0, len(values)+len(outputs)) // which the stages take in turn
	var free []ref                                           // batches that no value needs any more
	for i, v := range values {
		if i == 0 || v.round != values[i-1].round || v.rows() != values[i-1].rows() {
			p.stages, free = append(p.stages, stage{rows: v.rows(), code: rest}), nil
		}
		if v.n > 1 {
			free = p.locate(v, free)
		}
		s := &p.stages[len(p.stages)-1]
		p.emit(s, v)
		rest = s.code[len(s.code):]
		for k, operand := range v.operands {
			if operand.last == v && operand.n > 1 && operand.ref.step == 0 && !slices.Contains(v.operands[:k], operand) {
				free = append(free, operand.ref)
			}
		}
	}
	for i := range p.stages {
		p.stages[i].findStreams()
	}
	return p
}

func (s *stage) findStreams() {
	const cached = 1 << 16
	if s.rows < cached {
		return
	}
	for _, in := range s.code {
		for _, r := range append([]ref{in.dst}, in.args...) {
			if r.step == 1 && r.n == s.rows && !slices.Contains(s.streams, r) {
				s.streams = append(s.streams, r)
			}
		}
	}
}

func (p *Program) allocate(n, step int) ref {
	const line = 8 // A long vector starts on a cache line, so that no load straddles two.
	if n >= 4*line {
		p.size += -p.size & (line - 1)
	}
	p.size += n
	return ref{array: p.own, offset: p.size - n, step: step, n: n}
}

// locate finds a place for a vector, and returns the batches that are still free.
func (p *Program) locate(v *value, free []ref) []ref {
	direct := slices.IndexFunc(v.stores, func(o Output) bool { return o.Stride == 1 })
	switch {
	case v.op == opConst:
		v.ref, p.arrays = ref{array: len(p.arrays), step: 1}, append(p.arrays, v.values)
	case v.op == opInput:
		v.ref = ref{array: v.array, offset: v.offset, step: 1}
	case v.op == opSlice:
		v.ref = v.operands[0].ref
		v.ref.offset += v.offset
	case direct >= 0:
		v.ref = ref{array: v.stores[direct].Array, offset: v.stores[direct].Offset, step: 1}
		v.stores = slices.Delete(v.stores, direct, direct+1)
	case v.kept || v.rows() == 0:
		v.ref = p.allocate(v.n, 1)
	case len(free) > 0:
		v.ref, free = free[len(free)-1], free[:len(free)-1]
	default:
		v.ref = p.allocate(min(v.n, batch), 0)
	}
	v.ref.n = v.n
	return free
}

// emit adds the instructions that compute v and store it.
func (p *Program) emit(s *stage, v *value) {
	in := instruction{operation: v.operation, dst: v.ref, to: int32(v.ref.offset), node: v.Node, args: make([]ref, len(v.operands))}
	if s.rows > 0 {
		in.kernel = v.kernel()
	}
	for i, operand := range v.operands {
		in.args[i] = operand.ref
		if at := [3]*int32{&in.a, &in.b, &in.c}; i < len(at) && operand.n == 1 {
			*at[i] = int32(operand.ref.offset)
		}
	}
	switch {
	case v.op == opConst && v.n == 1:
		p.scalars[v.ref.offset] = v.values[0]
	case v.op == opInput && v.n == 1:
		s.code = append(s.code, instruction{operation: operation{op: opLoad}, to: in.to, dst: ref{array: v.array, offset: v.offset}})
	case v.op == opSlice && v.n == 1:
		s.code = append(s.code, instruction{operation: operation{op: opLoad}, to: in.to, dst: ref{array: in.args[0].array, offset: in.args[0].offset + v.offset}})
	case v.op == opCall:
		in.call, p.calls = len(p.calls), append(p.calls, v.function)
		fallthrough
	case v.op > opSlice:
		s.code = append(s.code, in)
	}
	for _, o := range v.stores { // that of a reduction is done for each batch, and the last stands
		s.code = append(s.code, instruction{operation: operation{op: opStore}, dst: ref{o.Array, o.Offset, o.Stride, v.n}, args: []ref{v.ref}})
	}
}
