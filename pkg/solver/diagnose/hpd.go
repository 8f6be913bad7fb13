package diagnose

import "math"

// HPD returns the smallest set that holds a share of the draws, as rising
// intervals. It has several only where the density has a valley too deep to come
// by chance from ess effective draws. For whole numbers, an interval's ends belong to it.
func (s *Series) HPD(level, ess float64, whole bool) [][2]float64 {
	grain := 0.0
	if whole {
		grain = 1
	}
	wanted := min(int(level*float64(len(s.sorted)))+1, len(s.sorted))
	groups := hills(s.sorted, min(ess, float64(len(s.sorted))), grain)
	if len(groups) == 1 {
		return [][2]float64{narrowest(s.sorted, wanted)}
	}
	// The set is where the density passes a threshold, which is found by bisection.
	reach := s.sorted[len(s.sorted)-1] - s.sorted[0] + grain
	low, high := math.Log(1/reach)-10, math.Log(float64(len(s.sorted))/reach)+60
	for range 24 {
		middle := (low + high) / 2
		if _, count := denserThan(groups, math.Exp(middle), grain); count >= wanted {
			low = middle
		} else {
			high = middle
		}
	}
	set, _ := denserThan(groups, math.Exp(low), grain)
	return set
}

// narrowest returns the shortest interval that holds so many draws, and of those the one with most.
func narrowest(sorted []float64, count int) [2]float64 {
	width, held := math.Inf(1), 0
	best := [2]float64{sorted[0], sorted[count-1]}
	for first, last := 0, count-1; first+count <= len(sorted); first++ {
		if first > 0 && sorted[first] == sorted[first-1] {
			continue
		}
		last = max(last, first+count-1)
		for last+1 < len(sorted) && sorted[last+1] == sorted[last] {
			last++
		}
		if w := sorted[last] - sorted[first]; w < width || w == width && last-first > held {
			best, width, held = [2]float64{sorted[first], sorted[last]}, w, last-first
		}
	}
	return best
}

// hills cuts the draws at the valleys of their density. It compares the widths
// of blocks that hold equally many, whose logarithms vary by 1/√(effective draws).
func hills(sorted []float64, ess, grain float64) [][]float64 {
	const mostBlocks, leastDraws, sigmas = 100, 20, 7
	blocks := int(min(ess/leastDraws, mostBlocks))
	ratio := math.Exp(sigmas * math.Sqrt(float64(blocks)/ess))
	edge := func(block int) int { return block * (len(sorted) - 1) / blocks }
	var groups [][]float64
	first, valley := 0, 0
	crest, trough := math.Inf(1), 0.0 // the least width since the last cut, and the greatest since that
	for block := range blocks {
		switch width := sorted[edge(block+1)] - sorted[edge(block)] + grain; {
		case trough > ratio*crest && trough > ratio*width:
			cut := edge(valley) + 1
			for i := cut; i <= edge(valley+1); i++ {
				if sorted[i]-sorted[i-1] > sorted[cut]-sorted[cut-1] {
					cut = i
				}
			}
			groups, first = append(groups, sorted[first:cut]), cut
			fallthrough
		case width <= crest:
			crest, trough = width, width
		case width > trough:
			trough, valley = width, block
		}
	}
	return append(groups, sorted[first:])
}

// denserThan returns the interval of each group in which the draws most exceed a
// density, joined where they meet, and how many draws they hold.
func denserThan(groups [][]float64, density, grain float64) (set [][2]float64, count int) {
	open := false // whether the last interval reaches the end of its group
	for _, group := range groups {
		from, to, most, first := 0, 0, 0.0, 0
		for i, x := range group {
			excess := float64(i-first) - density*(x-group[first])
			if excess < 0 {
				first, excess = i, 0
			}
			if excess -= density * grain; excess > most {
				from, to, most = first, i, excess
			}
		}
		switch {
		case from == to:
			open = false
			continue
		case open && from == 0 && density*(group[0]-set[len(set)-1][1]-grain) < 8:
			set[len(set)-1][1] = group[to]
		default:
			set = append(set, [2]float64{group[from], group[to]})
		}
		count, open = count+to-from+1, to == len(group)-1
	}
	return set, count
}
