// Package conflict finds a smallest set of constraints that cannot all be met.
//
// Whenever some constraints can be met together, every conflict includes one of
// the others. So a smallest set that touches all such remainders either is a
// smallest conflict, or can be met and yields one more remainder.
package conflict

import "slices"

// Test reports whether the constraints with these indices clash, and whether that
// is proven.
type Test func(members []int) (clash, proven bool, err error)

// Search is the progress so far, as plain data.
type Search struct {
	Count      int
	Remainders [][]int
	// Smallest is the smallest conflict so far, and Proven says whether it is proven.
	Smallest []int
	Proven   bool
}

// New returns the search among count constraints, which clash as a whole.
func New(count int, proven bool) *Search {
	s := &Search{Count: count, Proven: proven}
	for i := range count {
		s.Smallest = append(s.Smallest, i)
	}
	return s
}

// Step tries a smallest set that could be a conflict, and reports whether the
// search has ended.
func (s *Search) Step(test Test) (done bool, err error) {
	subset, ok := hittingSet(s.Remainders, len(s.Smallest)-1)
	if !ok {
		return true, nil
	}
	clashes := func(members []int) (bool, error) {
		if len(members) == s.Count {
			return true, nil
		}
		clash, proven, err := test(members)
		if clash && len(members) < len(s.Smallest) {
			s.Smallest, s.Proven = slices.Clone(members), proven
		}
		return clash, err
	}
	if clash, err := clashes(subset); clash || err != nil {
		return true, err
	}
	var remainder []int
	for i := range s.Count {
		if slices.Contains(subset, i) {
			continue
		}
		larger := append(slices.Clip(subset), i)
		switch clash, err := clashes(larger); {
		case err != nil:
			return true, err
		case clash:
			remainder = append(remainder, i)
		default:
			subset = larger
		}
	}
	s.Remainders = append(s.Remainders, remainder)
	return false, nil
}

// Names returns the sorted names of the smallest conflict's members.
func (s *Search) Names(name func(int) string) []string {
	names := []string{}
	for _, i := range s.Smallest {
		names = append(names, name(i))
	}
	slices.Sort(names)
	return names
}

// hittingSet returns a smallest set, of at most limit members, that has a member
// of each of the sets.
func hittingSet(sets [][]int, limit int) ([]int, bool) {
	for size := 0; size <= limit; size++ {
		if found, ok := extend(sets, nil, size); ok {
			return found, true
		}
	}
	return nil, false
}

func extend(sets [][]int, chosen []int, room int) ([]int, bool) {
	var missed []int
	for _, set := range sets {
		touched := slices.ContainsFunc(set, func(i int) bool { return slices.Contains(chosen, i) })
		if !touched && (missed == nil || len(set) < len(missed)) {
			missed = set
		}
	}
	if missed == nil || room == 0 {
		return chosen, missed == nil
	}
	for _, i := range missed {
		if found, ok := extend(sets, append(slices.Clip(chosen), i), room-1); ok {
			return found, true
		}
	}
	return nil, false
}
