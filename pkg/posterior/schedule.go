package posterior

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/bip/bip/pkg/sample"
)

const (
	defaultChains, defaultBlocks = 4, 8

	// Draws are thinned until they hold at most mostValues numbers and are at most
	// mostKept, but chains need leastKept for any diagnosis.
	mostValues, mostKept, leastKept = 1 << 24, 1 << 20, 128
	// segmentValues limits the numbers in a segment, and so in a checkpoint.
	segmentValues = 1 << 20
)

// Segment is a stretch of a chain, from where the one before it ended.
type Segment struct {
	// End counts the draws of the chain, and the last of every Stride is kept. That is a power of two.
	End    int `cbor:"1,keyasint"`
	Stride int `cbor:"2,keyasint"`
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// stride returns the thinning of so many chains of one length.
func (c *choice) stride(chains, length int) int {
	kept := min(max(mostValues/c.Dim, leastKept), mostKept)
	return 1 << bits.Len(uint(ceilDiv(length, max(kept/chains, 2))-1))
}

// extend has the crew make draws until there are so many in all, and returns how they lie.
func (a *attempt) extend(draws int) (_ Layout, ok bool, err error) {
	if a.method == string(sample.SMC) {
		return a.addBlocks(draws)
	}
	chains := cmp.Or(a.Chains, min(a.choice.Chains, draws))
	length := ceilDiv(draws, chains)
	stride := a.choice.stride(chains, length)
	if a.segments == nil {
		a.segments = make([][]Ref, chains)
	}
	for end := a.end(); end < length && !a.diverged; end = a.end() {
		next := Segment{End: min(length, end+stride*max(segmentValues/a.choice.Dim, 1)), Stride: stride}
		if i := slices.IndexFunc(a.earlier.Schedule, func(s Segment) bool { return s.End > end }); i >= 0 {
			if old := a.earlier.Schedule[i]; old.End <= length && old.Stride <= stride {
				next = old
			}
		}
		a.cuts = append(a.cuts, next)
		if len(a.cuts) > len(a.earlier.Schedule) || !slices.Equal(a.cuts, a.earlier.Schedule[:len(a.cuts)]) {
			a.Schedule = a.cuts
		}
		if ok, err = a.advance(next); !ok {
			return Layout{}, false, err
		}
	}
	return Layout{Chains: chains, Stride: stride, Length: length / stride}, true, nil
}

func (a *attempt) end() int {
	if len(a.cuts) == 0 {
		return 0
	}
	return a.cuts[len(a.cuts)-1].End
}

// addBlocks is extend for SMC, where more draws are more blocks of the same size.
func (a *attempt) addBlocks(draws int) (Layout, bool, error) {
	const largest, mostBlocks = 4000, 256
	if a.cuts == nil {
		particles := max(min(ceilDiv(draws, cmp.Or(a.Chains, defaultBlocks)), largest), a.choice.leastParticles(), ceilDiv(draws, mostBlocks))
		if old := a.earlier.Particles; old > 0 && old <= particles && draws <= old*mostBlocks {
			particles = old
		}
		a.Particles, a.cuts = particles, []Segment{{End: particles, Stride: a.choice.stride(defaultBlocks, particles)}}
	}
	blocks := max(ceilDiv(draws, a.Particles), cmp.Or(a.Chains, defaultBlocks))
	a.segments = make([][]Ref, blocks)
	ok, err := a.advance(a.cuts[0])
	length := ceilDiv(draws, blocks)
	stride := max(a.choice.stride(blocks, length), a.cuts[0].Stride)
	return Layout{Chains: blocks, Stride: stride, Length: max(length/stride, 1)}, ok, err
}

// advance has the crew add a segment to every chain.
func (a *attempt) advance(next Segment) (ok bool, err error) {
	tasks := make([]Task, len(a.segments))
	for chain, before := range a.segments {
		tasks[chain] = Task{
			Kind: drawing, Method: a.method, Seed: a.Seed, Brief: a.Brief, Chain: chain, Segment: next, Acceptance: a.acceptance, Jump: a.jump,
			Inputs: slices.Concat(a.atlas, before[max(len(before)-1, 0):]),
		}
	}
	outcomes, ok, err := a.ask(tasks...)
	if err != nil {
		return false, err
	}
	var all tally
	for chain, outcome := range outcomes {
		if outcome.Tally != nil {
			all.merge(outcome.Tally)
		}
		if ok {
			a.segments[chain] = append(a.segments[chain], *outcome.Kept)
		}
	}
	a.spent, a.diverged = all.Evaluations, a.fragile && all.Divergences > 0
	if all.Draws > 1 && (a.Summary == nil || a.Summary.Sampling != nil && a.Summary.Sampling.Kept == 0) {
		a.Summary = all.sketch(a.method, len(tasks))
		a.Summary.Reason, a.Summary.Level = a.choice.Reason, a.level()
	}
	return ok, nil
}
