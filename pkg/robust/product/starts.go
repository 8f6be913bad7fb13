package product

import (
	"math"
	"slices"
)

// lanes is the number of sequences into which a side's starts are dealt. Each decides for itself when
// it has seen enough, so they can run apart.
const lanes = 4

// persistence says how hard a side is searched.
type persistence struct {
	// A lane takes the fewest starts if they all end on one value, and two more for each other value.
	fewest, most int
	// patience is how many kicks in a row may fail before a start ends.
	patience int
}

// persist chooses by how many local extremes there may be. Among many tied groups, chance alone seldom finds the best.
func (l *layout) persist() persistence {
	const fewGroups, manyGroups, manyCombinations = 3, 12, 2000
	tied, integers := 0, false
	for _, group := range l.groups {
		if cover(group, l.components) != group {
			tied++
			integers = integers || slices.ContainsFunc(members(group), func(i int) bool { return l.Graph.Domain()[i].Integer })
		}
	}
	switch {
	case tied == 0: // the problem is linear in each marginal
		return persistence{2, 2, 0}
	case tied > manyGroups || l.combinations > manyCombinations && (integers || tied > fewGroups):
		return persistence{1, 1, tied}
	case integers: // no climb can move them together
		return persistence{8, 8, tied + 4}
	case tied > fewGroups && l.smooth:
		return persistence{2, 4, tied + 2}
	case tied > fewGroups:
		return persistence{4, 4, tied + 2}
	case l.combinations == 1: // the marginals have few atoms, and so few forms
		return persistence{5, 5, 0}
	case l.smooth:
		return persistence{4, 12, 0}
	}
	return persistence{6, 16, 0}
}

// A tally records how the starts of one lane have ended.
type tally struct {
	Starts int
	// Scores holds those that differ.
	Scores []float64
}

func (t *tally) add(score, margin float64) {
	if t.Starts++; !t.has(score, margin) {
		t.Scores = append(t.Scores, score)
	}
}

func (t *tally) has(score, margin float64) bool {
	return slices.ContainsFunc(t.Scores, func(other float64) bool { return other == score || math.Abs(other-score) <= margin })
}

func (t *tally) reached(score float64) bool {
	return len(t.Scores) > 0 && slices.Max(t.Scores) >= score
}

// enough reports whether a lane needs no more starts. One that has found no prior takes the most.
func (p persistence) enough(t tally) bool {
	return len(t.Scores) > 0 && t.Starts >= p.fewest+2*(len(t.Scores)-1)
}
