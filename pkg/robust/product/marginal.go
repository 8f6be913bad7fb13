package product

import (
	"cmp"
	"math"
	"slices"

	"github.com/bip/bip/pkg/robust"
)

// marginal is a discrete distribution of one group's variables. Its positions are
// shared, and never changed in place.
type marginal []robust.Atom

// with adds an atom to m, or its weight to one at the same place.
func (m marginal) with(a robust.Atom) marginal {
	k := slices.IndexFunc(m, func(b robust.Atom) bool { return slices.Equal(a.At, b.At) })
	if k < 0 {
		return append(m, a)
	}
	m[k].Weight += a.Weight
	return m
}

// normalised returns m without its empty atoms, with weights that sum to 1.
func (m marginal) normalised() marginal {
	m = slices.DeleteFunc(m, func(a robust.Atom) bool { return !(a.Weight > 0) })
	var total float64
	for _, a := range m {
		total += a.Weight
	}
	for k := range m {
		m[k].Weight /= total
	}
	return m
}

// clone returns a copy that shares no memory with m.
func (m marginal) clone() marginal {
	m = slices.Clone(m)
	for k := range m {
		m[k].At = slices.Clone(m[k].At)
	}
	return m
}

// same reports whether two marginals have the same atoms, in any order, with the same weights to rounding.
func (m marginal) same(other marginal) bool {
	if len(m) != len(other) || len(m) == 0 || &m[0] == &other[0] {
		return len(m) == len(other)
	}
	return !slices.ContainsFunc(m, func(a robust.Atom) bool {
		return !slices.ContainsFunc(other, func(b robust.Atom) bool {
			return math.Abs(a.Weight-b.Weight) <= 4*epsilon*a.Weight && slices.Equal(a.At, b.At)
		})
	})
}

func (m marginal) heaviest() robust.Atom {
	return slices.MaxFunc(m, func(a, b robust.Atom) int { return cmp.Compare(a.Weight, b.Weight) })
}

// spread returns the mean of coordinate j, and its mean distance from that.
func (m marginal) spread(j int) (mean, distance float64) {
	for _, a := range m {
		mean += a.Weight * a.At[j]
	}
	for _, a := range m {
		distance += a.Weight * math.Abs(a.At[j]-mean)
	}
	return mean, distance
}

// image is an atom, or one of its mirror images.
type image struct {
	robust.Atom
	of int
	// mirrored has a bit for each of the group's variables.
	mirrored uint64
}

// images returns the points that a marginal of factor f stands for. It overwrites list, which may be nil.
func (s *system) images(list []image, f int, m marginal) []image {
	list = list[:0]
	for k, a := range m {
		list = append(list, image{Atom: a, of: k})
	}
	for j, i := range s.factors[f].variables {
		if !s.axes[i].symmetric {
			continue
		}
		for k := range list {
			list[k].Weight /= 2
			other := list[k]
			other.At, other.mirrored = slices.Clone(other.At), other.mirrored|1<<j
			other.At[j] = s.axes[i].mirror(other.At[j])
			list = append(list, other)
		}
	}
	return list
}
