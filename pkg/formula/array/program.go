package array

import (
	"math"
	"slices"
	"sync"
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
	// refs holds the args of all the instructions.
	refs []ref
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
	// For opCall, a counts the calls before it.
	to, a, b, c int32
	dst         ref
	args        []ref
	kernel      kernel
	mixing      *mixing
}

// opStore copies its operand to an output, whose stride is dst.step. opLoad copies
// one element to the machine's memory.
const opStore, opLoad = opConst, opInput

// A value is a node of a program, after equal ones were merged.
type value struct {
	*Node
	operands []*value
	// round is the number of rounds of loops that must end before it is computed, and rows the
	// length of the loop that computes it, or 0.
	round, rows int
	// stage numbers its round and rows together.
	stage int
	hash  uint64
	// kept tells a vector that is needed outside its own loop.
	kept bool
	// uses counts its users and stores.
	uses int
	// last is its last user within its loop.
	last   *value
	stores []Output
	ref    ref
}

func (a *Node) loopRows() int {
	switch {
	case a.op.reduces():
		return a.args[0].n
	case a.op.elementwise() && a.n > 1:
		return a.n
	}
	return 0
}

// unique reports whether a is seen to equal no other node.
func (a *Node) unique() bool { return a.op == opConst && a.n != 1 || a.op.whole() }

// bits returns those of a scalar constant, or else of an operation's own number.
func (a *Node) bits() uint64 {
	if a.op == opConst {
		return math.Float64bits(a.values[0])
	}
	return math.Float64bits(a.k)
}

func (v *value) findHash() {
	if v.hash = v.address(); v.unique() {
		return
	}
	v.hash = v.bits()>>32 ^ v.bits() ^ uint64(v.op)<<24 ^ uint64(v.fn)<<16 ^ uint64(v.offset)
	for _, operand := range v.operands {
		v.hash = (v.hash*golden>>29 ^ v.hash) + operand.hash*golden
	}
}

func (v *value) equals(w *value) bool {
	return v.hash == w.hash && !v.unique() && v.op == w.op && v.fn == w.fn && v.relation == w.relation && v.n == w.n &&
		v.bits() == w.bits() && v.array == w.array && v.offset == w.offset && slices.Equal(v.operands, w.operands)
}

// A workshop is the memory in which a program is compiled, and is reused.
type workshop struct {
	room         []value
	of, operands []*value
	values       []*value
	known        table
}

var workshops = sync.Pool{New: func() any { return new(workshop) }}

func (w *workshop) release() {
	clear(w.room)
	workshops.Put(w)
}

// merge returns the values that the outputs need, each after its operands.
func (w *workshop) merge(outputs []Output) []*value {
	l := list()
	defer l.release()
	for _, o := range outputs {
		l.visit(o.Node)
	}
	n := len(l.nodes)
	w.room, w.known = slices.Grow(w.room[:0], n)[:n], w.known.emptied(n)
	w.of, w.operands, w.values = w.of[:0], w.operands[:0], w.values[:0]
	for i, a := range l.nodes {
		for _, arg := range a.args {
			w.operands = append(w.operands, w.of[l.index(arg)])
		}
		v := &w.room[i]
		v.Node, v.operands, v.rows = a, w.operands[len(w.operands)-len(a.args):], a.loopRows()
		v.findHash()
		slot := w.known.slot(v.hash, func(k int32) bool { return v.equals(&w.room[k]) })
		if *slot == 0 {
			*slot, w.values = int32(i+1), append(w.values, v)
			for _, operand := range v.operands {
				operand.uses++
			}
		}
		w.of = append(w.of, &w.room[*slot-1])
	}
	for _, o := range outputs {
		v := w.of[l.index(o.Node)]
		v.stores, v.uses = append(v.stores, o), v.uses+1
	}
	return w.values
}

// fuse makes one step of each sum with a multiple of a long vector that nothing else uses.
func fuse(values []*value) []*value {
	for _, v := range values {
		if v.op != opAdd || v.n <= batch {
			continue
		}
		for i, term := range v.operands {
			if term.op != opMul || term.n == 1 || term.uses > 1 {
				continue
			}
			if k := slices.IndexFunc(term.operands, func(factor *value) bool { return factor.n == 1 }); k >= 0 {
				v.Node, v.operands, term.uses = &Node{operation: operation{op: opScaledAdd}, n: v.n}, []*value{term.operands[1-k], term.operands[k], v.operands[1-i]}, 0
				break
			}
		}
	}
	return slices.DeleteFunc(values, func(v *value) bool { return v.uses == 0 })
}

// schedule puts each value in the earliest round that it can have, and sorts them:
// within a round, what needs no loop comes first, and then the loops by length.
func (w *workshop) schedule(values []*value) {
	for _, v := range values {
		for _, operand := range v.operands {
			round := operand.round
			if operand.op.reduces() || operand.rows > 0 && v.rows == 0 {
				round++
			}
			v.round = max(v.round, round)
		}
	}
	w.sortByStage(values)
	for _, v := range values {
		for _, operand := range v.operands {
			operand.last, operand.kept = v, operand.kept || operand.stage != v.stage
		}
	}
}

// sortByStage is a stable sort by counting, since there are far fewer stages than values.
func (w *workshop) sortByStage(values []*value) {
	key := func(v *value) int64 { return int64(v.round)<<40 | int64(v.rows) }
	keys := make([]int64, 0, 16)
	for _, v := range values {
		if at, found := slices.BinarySearch(keys, key(v)); !found {
			keys = slices.Insert(keys, at, key(v))
		}
	}
	next := append(make([]int, 0, 17), make([]int, len(keys)+1)...)
	for _, v := range values {
		v.stage, _ = slices.BinarySearch(keys, key(v))
		next[v.stage+1]++
	}
	for i := range keys {
		next[i+1] += next[i]
	}
	w.of = append(w.of[:0], values...)
	for _, v := range w.of {
		values[next[v.stage]] = v
		next[v.stage]++
	}
}

// Compile returns a program for the outputs. They must not overlap an input or each other.
func Compile(outputs ...Output) *Program {
	w := workshops.Get().(*workshop)
	defer w.release()
	values := fuse(w.merge(outputs))
	w.schedule(values)
	p := &Program{}
	for _, v := range values {
		for _, o := range v.stores {
			p.own = max(p.own, o.Array+1)
		}
		p.own = max(p.own, v.array+1)
	}
	p.arrays = make([][]float64, p.own+1)
	steps, refs := len(outputs), len(outputs)
	for _, v := range values {
		if v.n == 1 {
			v.ref = p.allocate(1, 0)
		}
		if v.op != opConst {
			steps++
		}
		if v.takesRefs() {
			refs += len(v.operands)
		}
	}
	p.scalars, p.refs = make([]float64, p.size), make([]ref, 0, refs)
	if len(values) > 0 {
		p.stages = make([]stage, 0, values[len(values)-1].stage+1)
	}
	rest := make([]instruction, 0, steps) // which the stages take in turn
	var free []ref                        // batches that no value needs any more
	for i, v := range values {
		if i == 0 || v.stage != values[i-1].stage {
			p.stages, free = append(p.stages, stage{rows: v.rows, code: rest}), nil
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
	case v.kept || v.rows == 0:
		v.ref = p.allocate(v.n, 1)
	case len(free) > 0:
		v.ref, free = free[len(free)-1], free[:len(free)-1]
	default:
		v.ref = p.allocate(min(v.n, batch), 0)
	}
	v.ref.n = v.n
	return free
}

// takesRefs reports whether the instruction of v needs more of its operands than the offsets of scalars.
func (v *value) takesRefs() bool { return v.rows > 0 || v.op.whole() }

// argsOf returns where some values lie.
func (p *Program) argsOf(values ...*value) []ref {
	for _, v := range values {
		p.refs = append(p.refs, v.ref)
	}
	return p.refs[len(p.refs)-len(values):]
}

// emit adds the instructions that compute v and store it.
func (p *Program) emit(s *stage, v *value) {
	in := instruction{operation: v.operation, dst: v.ref, to: int32(v.ref.offset), mixing: v.mixing}
	if s.rows > 0 {
		in.kernel = v.kernel()
	}
	if v.takesRefs() {
		in.args = p.argsOf(v.operands...)
	} else {
		var at [3]int32
		for i, operand := range v.operands {
			at[i] = int32(operand.ref.offset)
		}
		in.a, in.b, in.c = at[0], at[1], at[2]
	}
	switch {
	case v.op == opConst && v.n == 1:
		p.scalars[v.ref.offset] = v.values[0]
	case v.op == opInput && v.n == 1:
		s.code = append(s.code, instruction{operation: operation{op: opLoad}, to: in.to, dst: ref{array: v.array, offset: v.offset}})
	case v.op == opSlice && v.n == 1:
		s.code = append(s.code, instruction{operation: operation{op: opLoad}, to: in.to, dst: ref{array: v.operands[0].ref.array, offset: v.operands[0].ref.offset + v.offset}})
	case v.op == opCall:
		in.a, p.calls = int32(len(p.calls)), append(p.calls, v.function)
		fallthrough
	case v.op > opSlice:
		s.code = append(s.code, in)
	}
	for _, o := range v.stores { // that of a reduction is done for each batch, and the last stands
		s.code = append(s.code, instruction{operation: operation{op: opStore}, dst: ref{o.Array, o.Offset, o.Stride, v.n}, args: p.argsOf(v)})
	}
}
