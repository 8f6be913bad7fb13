package quadrature

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/interval/elementary"
)

const (
	// A lattice spreads until the log-density is latticeDepth below its top.
	latticeDepth = 25
	mostSites    = 12_000
)

// A site is a point of a lattice, by its column and its row.
type site [2]int32

func byColumn(a, b site) int { return int(a[0] - b[0]) }

// A lattice samples a heap evenly. The outer variable is fixed in each column, and the rows slant with the heap.
// The trapezoid rule on it converges faster than any power of the steps.
type lattice struct {
	*surface
	outer int
	// across leads from one column to the next, and along from one row to the next.
	centre, across, along place

	sites []site
	index map[site]int
	// logs has the log-density of each site, and top is the greatest.
	logs []float64
	top  float64
	mass latticeSum
}

// settle returns a lattice that is fine enough for the marginal of one variable, or nil.
func (s *surface) settle(centre place, outer int) *lattice {
	// The first steps, in sds, leave a Gaussian some room for skew.
	const firstAcross, firstAlong, rounds = 0.45, 0.62, 4
	l := &lattice{surface: s, outer: outer, centre: centre, index: make(map[site]int, [...]int{1: 50, 2: 1500}[s.dim()])}
	l.across[outer] = 1
	if s.dim() == 2 {
		l.along[1-outer] = 1
		l.along = s.width(centre, l.along)
		l.across = s.width(centre, l.across)
		for range 2 { // The slant is that of the inner variable's mode.
			h := s.heights(centre.plus(1, l.across).plus(1, l.along), centre.plus(1, l.across).plus(-1, l.along),
				centre.plus(-1, l.across).plus(1, l.along), centre.plus(-1, l.across).plus(-1, l.along))
			l.across = s.width(centre, l.across.plus((h[0]-h[1]-h[2]+h[3])/4, l.along))
		}
	} else {
		l.across = s.width(centre, l.across)
	}
	l.across, l.along = place{}.plus(firstAcross, l.across), place{}.plus(firstAlong, l.along)
	for range rounds {
		if !l.fill() {
			break
		}
		// An alternating sum is the error of interpolating along that axis, and about the root of that of summing.
		across, along := math.Abs(l.mass.across)/l.mass.total, math.Abs(l.mass.along)/l.mass.total
		if across <= usualTolerance && along*along <= usualTolerance/10 {
			return l
		}
		l.across, l.along = l.across.refined(across, usualTolerance), l.along.refined(along*along, usualTolerance/10)
	}
	return nil
}

func (p place) plus(times float64, step place) place {
	return place{p[0] + float64(times*step[0]), p[1] + float64(times*step[1])}
}

// refined shortens a step enough to bring an error that falls exponentially within a tolerance.
func (p place) refined(doubt, tolerance float64) place {
	if doubt <= tolerance {
		return p
	}
	return place{}.plus(max(0.9*elementary.Log(doubt)/elementary.Log(tolerance), 0.4), p)
}

// width returns the multiple of a step that is one sd of the peak in that direction. It has NaNs if there is no peak.
func (s *surface) width(centre, step place) place {
	for range 40 {
		h := s.heights(centre, centre.plus(1, step), centre.plus(-1, step))
		bend := 2*h[0] - h[1] - h[2]
		if math.IsNaN(bend) {
			bend = math.Inf(1)
		}
		if step = (place{}).plus(min(max(1/math.Sqrt(max(bend, 0)), 0.03), 30), step); bend > 0.7 && bend < 1.4 {
			return step
		}
	}
	return place{math.NaN(), math.NaN()}
}

func (l *lattice) place(c site) place {
	return l.centre.plus(float64(c[0]), l.across).plus(float64(c[1]), l.along)
}

// around returns the sites that touch c, those along the axes first.
func (l *lattice) around(c site) []site {
	i, j := c[0], c[1]
	return []site{{i - 1, j}, {i + 1, j}, {i, j - 1}, {i, j + 1}, {i - 1, j - 1}, {i + 1, j + 1}, {i - 1, j + 1}, {i + 1, j - 1}}[:6*l.dim()-4]
}

// fill spreads from the centre. It reports false if the heap is too wide or too fine, has no value somewhere, or meets an end of a range.
func (l *lattice) fill() bool {
	const finest, roughest = 1e-7, 1e7 // beyond which rounding spoils the places or the heights
	if !(l.across[l.outer] > finest*math.Abs(l.centre[l.outer])) {
		return false
	}
	l.sites, l.logs, l.top = append(l.sites[:0], site{}), l.logs[:0], nothing
	clear(l.index)
	l.index[site{}] = 0
	for len(l.logs) < len(l.sites) {
		wave := l.sites[len(l.logs):]
		places := make([]place, len(wave))
		for i, c := range wave {
			places[i] = l.place(c)
		}
		for i, height := range l.heights(places...) {
			if !(height < math.Inf(1)) || len(l.sites) > mostSites || l.stop != nil {
				return false
			}
			if l.logs, l.top = append(l.logs, height), max(l.top, height); height < l.top-latticeDepth {
				continue
			}
			for _, next := range l.around(wave[i])[:2*l.dim()] {
				if _, known := l.index[next]; !known {
					l.index[next], l.sites = len(l.sites), append(l.sites, next)
				}
			}
		}
	}
	l.mass = l.sum(func(int) float64 { return 1 })
	return math.Abs(l.top) < roughest
}

// density returns that of the i-th site, as a share of the top's.
func (l *lattice) density(i int) float64 { return elementary.Exp(l.logs[i] - l.top) }

// columns returns the first of those that have sites, and their number.
func (l *lattice) columns() (first, count int32) {
	first = slices.MinFunc(l.sites, byColumn)[0]
	return first, slices.MaxFunc(l.sites, byColumn)[0] - first + 1
}

// A latticeSum is a total over the sites, and the same with signs that alternate along each axis.
// rim is the size of the part from the lowest sites, which stands for what lies beyond them.
type latticeSum struct{ total, across, along, rim, size float64 }

func (l *lattice) sum(weight func(i int) float64) (s latticeSum) {
	// Each column is judged alone, since errors that cancel in the total would still spoil a marginal.
	first, count := l.columns()
	columns := make([]float64, count)
	for i, c := range l.sites {
		term := weight(i) * l.density(i)
		s.total, s.size, s.across = s.total+term, s.size+math.Abs(term), s.across+alternate(c[0])*term
		if columns[c[0]-first] += alternate(c[1]) * term; l.logs[i] < l.top-latticeDepth {
			s.rim += math.Abs(term)
		}
	}
	for _, column := range columns[:len(columns)*(l.dim()-1)] {
		s.along += math.Abs(column)
	}
	return s
}

// doubt estimates the error of the total.
func (s latticeSum) doubt() float64 {
	return (s.across*s.across+s.along*s.along)/s.size + 10*s.rim + 1e-12*s.size
}

func (l *lattice) logMass() float64 {
	area := l.across[l.outer]
	if l.dim() == 2 {
		area *= l.along[1-l.outer]
	}
	return l.top + elementary.Log(l.mass.total*area)
}

// covers reports whether the site nearest to a place has been sampled.
func (l *lattice) covers(at place) bool {
	offset := at.plus(-1, l.centre)
	column, row := offset[l.outer]/l.across[l.outer], 0.0
	if inner := 1 - l.outer; l.dim() == 2 {
		row = (offset[inner] - column*l.across[inner]) / l.along[inner]
	}
	if !(math.Abs(column)+math.Abs(row) < mostSites) {
		return false
	}
	_, known := l.index[site{int32(math.Round(column)), int32(math.Round(row))}]
	return known
}

// peaks counts the sites that have no higher neighbour.
func (l *lattice) peaks() (count int) {
	for i, c := range l.sites {
		if l.logs[i] >= l.top-latticeDepth && !slices.ContainsFunc(l.around(c), func(next site) bool {
			k, known := l.index[next]
			return known && l.logs[k] > l.logs[i]
		}) {
			count++
		}
	}
	return count
}
