package formula

import (
	"math"
	"math/bits"
	"slices"
)

// index finds the node of a step that has been built before. It is a hash table with open
// addressing that keeps no keys, since the graph's code has them. Building many rows is
// mostly such lookups, and a map takes several times as long.
type index struct {
	slots []slot
	used  int
}

// slot holds a node and its step's hash, which is 0 only in an empty one.
type slot struct {
	hash uint32
	node Node
}

func (s *step) hash() uint32 {
	mix := func(h, word uint64) uint64 {
		high, low := bits.Mul64(h^word, 0x9e3779b97f4a7c15)
		return high ^ low
	}
	number := func(h uint64, x float64) uint64 { return mix(h, math.Float64bits(x+0)) }
	h := mix(uint64(s.op)<<48|uint64(s.fn)<<40|uint64(uint32(s.c)), uint64(uint32(s.a))<<32|uint64(uint32(s.b)))
	h = number(h, s.k)
	for i := range s.terms {
		h = number(mix(h, uint64(s.terms[i].node)), s.terms[i].value)
	}
	return uint32(h) | 1<<31
}

// find returns the node among code whose step is s.
func (x *index) find(code []step, s *step, hash uint32) (Node, bool) {
	mask := uint32(len(x.slots) - 1)
	for i := hash & mask; x.slots[i].hash != 0; i = (i + 1) & mask {
		if at := x.slots[i]; at.hash == hash && code[at.node].operation == s.operation && slices.Equal(code[at.node].terms, s.terms) {
			return at.node, true
		}
	}
	return none, false
}

// add enters a node that find has not found.
func (x *index) add(n Node, hash uint32) {
	if x.used++; 2*x.used > len(x.slots) {
		old := x.slots
		x.slots = make([]slot, 4*len(old))
		for _, s := range old {
			if s.hash != 0 {
				x.place(s)
			}
		}
	}
	x.place(slot{hash, n})
}

func (x *index) place(s slot) {
	mask := uint32(len(x.slots) - 1)
	i := s.hash & mask
	for x.slots[i].hash != 0 {
		i = (i + 1) & mask
	}
	x.slots[i] = s
}
