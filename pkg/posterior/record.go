package posterior

import (
	"math"
	"slices"

	"github.com/bip/bip/pkg/posterior/summary"
)

// Record says where the detail behind a summary is kept.
type Record struct {
	Layout Layout `cbor:"1,keyasint,omitzero"`
	// Segments holds those of the first chain, then those of the second, and so on.
	Segments  []Ref `cbor:"2,keyasint,omitempty"`
	Marginals *Ref  `cbor:"3,keyasint,omitempty"`
	// Blocks stands in place of Segments for independent draws. Each is the binary form of some Numbers.
	Blocks []Ref `cbor:"20,keyasint,omitempty"`
}

// Layout says which draws of some segments are used: in each chain, Length of
// those that end a Stride, spread evenly.
type Layout struct {
	Chains int `cbor:"1,keyasint"`
	Stride int `cbor:"2,keyasint"`
	Length int `cbor:"3,keyasint"`
}

// Refs returns all that [Record.Detail] reads.
func (r Record) Refs() []Ref {
	if r.Marginals != nil {
		return append(slices.Clip(r.Segments), *r.Marginals)
	}
	return slices.Concat(r.Segments, r.Blocks)
}

// Detail gathers the kept draws and the marginal densities.
func (r Record) Detail(read func(Ref) ([]byte, error)) (*summary.Detail, error) {
	if r.Blocks != nil {
		return joinBlocks(r.Blocks, read)
	}
	detail := &summary.Detail{Stride: r.Layout.Stride}
	var err error
	detail.Chains, _, err = r.Layout.gather(len(r.Segments), func(i int) ([]byte, error) { return read(r.Segments[i]) })
	if err != nil || r.Marginals == nil {
		return detail, err
	}
	data, err := read(*r.Marginals)
	if err != nil {
		return nil, err
	}
	return detail, decoder.Unmarshal(data, &detail.Marginals)
}

// stretch is what a drawing task keeps, and its checkpoint. It is stored for good,
// so the numbers in its tags and in those of [tally] are never changed or reused.
type stretch struct {
	// Draws holds the last of every Stride, from the chain's draw number From on.
	Draws  summary.Chain `cbor:"1,keyasint"`
	From   int           `cbor:"2,keyasint"`
	Stride int           `cbor:"3,keyasint"`
	Tally  tally         `cbor:"4,keyasint"`
	// State is that of the sampler, with its random numbers.
	State []byte `cbor:"5,keyasint,omitempty"`
	// Marked counts the divergences up to the last draw that was kept.
	Marked int `cbor:"6,keyasint,omitempty"`
}

// gather joins count segments into chains, and returns the last tally of each.
func (l Layout) gather(count int, read func(i int) ([]byte, error)) (chains []summary.Chain, tallies []tally, _ error) {
	for c := range l.Chains {
		parts := make([]stretch, count/l.Chains)
		for i := range parts {
			data, err := read(c*len(parts) + i)
			if err == nil {
				err = decoder.Unmarshal(data, &parts[i])
			}
			if err != nil {
				return nil, nil, err
			}
		}
		chains, tallies = append(chains, l.join(parts)), append(tallies, parts[len(parts)-1].Tally)
	}
	return chains, tallies, nil
}

func (l Layout) join(parts []stretch) (chain summary.Chain) {
	whole := parts[len(parts)-1].Tally
	dim, available := len(whole.Mean), whole.Draws/l.Stride
	if len(parts) == 1 && len(parts[0].Draws.Values) == l.Length*dim {
		return parts[0].Draws
	}
	chain.Values = make([]float64, 0, l.Length*dim)
	var divergent []int // by the number of the draw, from 1
	for _, p := range parts {
		for _, row := range p.Draws.Divergent {
			divergent = append(divergent, (p.From/p.Stride+row+1)*p.Stride)
		}
	}
	for i := range l.Length {
		number := (i + 1) * available / l.Length * l.Stride
		for number > parts[0].Tally.Draws {
			parts = parts[1:]
		}
		p := &parts[0]
		row := number/p.Stride - p.From/p.Stride - 1
		chain.Values = append(chain.Values, p.Draws.Values[row*dim:][:dim]...)
		if p.Draws.LogDensity != nil {
			chain.LogDensity = append(chain.LogDensity, p.Draws.LogDensity[row])
		}
		if passed, _ := slices.BinarySearch(divergent, number+1); passed > 0 {
			chain.Divergent, divergent = append(chain.Divergent, i), divergent[passed:]
		}
	}
	return chain
}

// tally sums up all the draws of a chain so far, kept or not.
type tally struct {
	Draws int `cbor:"1,keyasint"`
	// Squares holds the sums of the squared distances from Mean.
	Mean    summary.Numbers `cbor:"2,keyasint,omitempty"`
	Squares summary.Numbers `cbor:"3,keyasint,omitempty"`
	// Divergences counts trajectories that broke down, and Saturated those that were cut short.
	Divergences int `cbor:"4,keyasint,omitempty"`
	Saturated   int `cbor:"5,keyasint,omitempty"`
	// Accepted is the sum of the draws' probabilities of acceptance.
	Accepted    float64 `cbor:"6,keyasint,omitempty"`
	Evaluations int64   `cbor:"7,keyasint,omitempty"`
	// LogEvidence is that of a block of particles.
	LogEvidence float64 `cbor:"8,keyasint,omitempty"`
}

// add counts a draw, by Welford's method.
func (t *tally) add(x []float64) {
	t.Draws++
	share, mean, squares := 1/float64(t.Draws), t.Mean[:len(x)], t.Squares[:len(x)]
	for i, value := range x {
		step := value - mean[i]
		mean[i] += share * step
		squares[i] += step * (value - mean[i])
	}
}

// merge counts the draws of another chain.
func (t *tally) merge(other *tally) {
	if t.Mean == nil && other.Mean != nil {
		t.Mean, t.Squares = make([]float64, len(other.Mean)), make([]float64, len(other.Mean))
	}
	share := float64(other.Draws) / float64(max(t.Draws+other.Draws, 1))
	for i, mean := range other.Mean {
		step := mean - t.Mean[i]
		t.Mean[i] += share * step
		t.Squares[i] += other.Squares[i] + step*step*share*float64(t.Draws)
	}
	t.Draws, t.Accepted, t.Evaluations = t.Draws+other.Draws, t.Accepted+other.Accepted, t.Evaluations+other.Evaluations
	t.Divergences, t.Saturated = t.Divergences+other.Divergences, t.Saturated+other.Saturated
}

func pool(tallies []tally) *tally {
	all := new(tally)
	for i := range tallies {
		all.merge(&tallies[i])
	}
	return all
}

// sketch returns the summary that the sums alone give.
func (t *tally) sketch(method string, chains int) *summary.Summary {
	unknown := math.NaN()
	s := &summary.Summary{Method: method, Mean: t.Mean, Sampling: &summary.Sampling{
		Chains: chains, Draws: t.Draws, RHat: unknown, BulkESS: unknown, TailESS: unknown,
		Divergences: t.Divergences, Acceptance: t.Accepted / float64(t.Draws),
	}}
	for _, squares := range t.Squares {
		s.SD = append(s.SD, math.Sqrt(squares/float64(t.Draws-1)))
	}
	return s
}
