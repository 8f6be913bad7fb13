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
