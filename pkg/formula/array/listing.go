package array

import (
	"iter"
	"slices"
	"sync"
	"unsafe"
)

// A listing holds some nodes and all that they are made of, each after its operands. Listings
// are reused, since making maps would take most of the time to compile a small formula.
type listing struct {
	nodes []*Node
	table table
	// varies and made hold what a pass has found of each node.
	varies []bool
	made   []*Node
}

// A table finds items by their hashes. Each slot is 0, or 1 more than the index of an item.
type table []int32

// emptied returns a table with room for so many items.
func (t table) emptied(items int) table {
	size := 32
	for size < 2*items {
		size *= 2
	}
	return zeroed(t, size)
}

func zeroed[T any](list []T, n int) []T {
	list = slices.Grow(list[:0], n)[:n]
	clear(list)
	return list
}

// slot returns that of the item with a hash for which is holds, or else the empty one where it belongs.
func (t table) slot(hash uint64, is func(item int32) bool) *int32 {
	for at := int(hash * golden >> 33); ; at++ {
		if s := &t[at&(len(t)-1)]; *s == 0 || is(*s-1) {
			return s
		}
	}
}

// golden is 2⁶⁴ over the golden ratio, by which a product spreads any bits over its high ones.
const golden = 0x9e3779b97f4a7c15

// address stands for a node in a hash. The collector does not move what is on the heap.
func (a *Node) address() uint64 { return uint64(uintptr(unsafe.Pointer(a))) } //nolint:gosec // it never becomes a pointer again

var listings = sync.Pool{New: func() any { return new(listing) }}

// list returns a listing, which the caller releases.
func list(nodes ...*Node) *listing {
	l := listings.Get().(*listing)
	l.table = l.table.emptied(0)
	for _, a := range nodes {
		l.visit(a)
	}
	return l
}

func (l *listing) release() {
	clear(l.nodes)
	clear(l.made)
	l.nodes, l.made = l.nodes[:0], l.made[:0]
	listings.Put(l)
}

func (l *listing) slot(a *Node) *int32 {
	return l.table.slot(a.address(), func(i int32) bool { return l.nodes[i] == a })
}

// index returns the place of a node that is listed.
func (l *listing) index(a *Node) int { return int(*l.slot(a) - 1) }

func (l *listing) visit(a *Node) {
	if *l.slot(a) != 0 {
		return
	}
	for _, arg := range a.args {
		l.visit(arg)
	}
	if 2*len(l.nodes) >= len(l.table) {
		l.table = l.table.emptied(4 * len(l.nodes))
		for i, known := range l.nodes {
			*l.slot(known) = int32(i + 1)
		}
	}
	l.nodes = append(l.nodes, a)
	*l.slot(a) = int32(len(l.nodes))
}

// listVarying lists a node, and marks what depends on some parts of x. Nothing is made yet.
func listVarying(root *Node, spans ...Span) *listing {
	l := list(root)
	l.varies, l.made = zeroed(l.varies, len(l.nodes)), zeroed(l.made, len(l.nodes))
	for i, a := range l.nodes {
		s, isInput := a.Span()
		l.varies[i] = isInput && columnOf(s, spans) >= 0 || slices.ContainsFunc(a.args, l.moves)
	}
	return l
}

func (l *listing) moves(a *Node) bool { return l.varies[l.index(a)] }

// parts yields the nodes and all that they are made of, each after its operands.
func parts(nodes ...*Node) iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		l := list(nodes...)
		for _, a := range l.nodes {
			if !yield(a) {
				break
			}
		}
		l.release()
	}
}
