package posterior

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"

	"github.com/fxamacker/cbor/v2"
	"gonum.org/v1/gonum/floats"

	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/posterior/summary"
	"github.com/bip/bip/pkg/sample"
)

// jumper is a chain that crosses between modes, so that it gives each its probability.
//
// Its state is a point and the hill that claims it, at random as [atlas.claims] says. Each
// hill has a chain tuned to it, which makes the local moves. A jump proposes the point that
// lies in another hill as the present one does in its own, or its mirror image in the coordinates
// that change sign between them, which is exact for a symmetry of any size. Every move has its
// Metropolis correction, so hills that fit badly cost only time.
type jumper struct {
	jumperState
	evaluator *model.Evaluator
	atlas     *atlas
	space     *sample.Space
	chains    []*sample.Chain
	source    *rand.PCG
	rng       *rand.Rand
	// aims holds the log of the chance that a jump aims at each hill.
	aims []float64

	z, claims, nextZ, nextClaims, nextX, scratch []float64
}

type jumperState struct {
	// Warm counts the chains that have warmed up, and Moves the moves since.
	Warm  int             `cbor:"1,keyasint"`
	Moves int             `cbor:"2,keyasint"`
	Hill  int             `cbor:"3,keyasint"`
	At    summary.Numbers `cbor:"4,keyasint"`
	// Astray is set while the chain of Hill is somewhere else than At.
	Astray bool  `cbor:"5,keyasint,omitempty"`
	Spent  int64 `cbor:"6,keyasint"`
	// States holds those of the random numbers and of the chains, in a checkpoint.
	States [][]byte `cbor:"7,keyasint,omitempty"`
}

// settlingMoves is how many moves pass before the first draw, to forget the hill of the start.
const settlingMoves = 100

func newJumper(j *model.Joint, a *atlas, space *sample.Space, chains []*sample.Chain, seed uint64, index int) *jumper {
	p := &jumper{evaluator: j.Evaluator(), atlas: a, space: space, chains: chains, source: rand.NewPCG(seed, jumpStream+uint64(index)), aims: a.shares()}
	p.rng, p.Hill, p.At, p.nextX = rand.New(p.source), index%len(chains), make([]float64, j.Dim), make([]float64, j.Dim)
	p.z, p.nextZ, p.scratch = make([]float64, space.Dim()), make([]float64, space.Dim()), make([]float64, space.Dim())
	p.claims, p.nextClaims = make([]float64, len(chains)), make([]float64, len(chains))
	for i, share := range p.aims { // The search may have misjudged the shares.
		p.aims[i] = math.Log(0.7*share + 0.3/float64(len(chains)))
	}
	return p
}

func (p *jumper) Step(ctx context.Context) (drawn bool, err error) {
	if p.Warm < len(p.chains) {
		if drawn, err = p.chains[p.Warm].Step(ctx); drawn {
			if p.Warm == p.Hill {
				copy(p.At, p.chains[p.Warm].X())
			}
			p.Warm++
		}
		return false, err
	}
	p.space.Carry(p.At)
	p.locate(p.z, p.claims, p.At)
	p.jump()
	if err := cmp.Or(p.space.Err(), p.walk(ctx)); err != nil {
		return false, err
	}
	p.enter(pick(p.rng, p.claims))
	p.Moves++
	return p.Moves > settlingMoves, nil
}

func (p *jumper) locate(z, claims, x []float64) {
	p.space.ToZ(z, x)
	p.atlas.claims(claims, z, p.scratch)
}

func (p *jumper) accept(logRatio float64) bool { return -p.rng.ExpFloat64() < logRatio }

// pick draws an index, given the logs of the chances.
func pick(rng *rand.Rand, logChances []float64) int {
	left := rng.Float64()
	for i, logChance := range logChances {
		if left -= math.Exp(logChance); left < 0 {
			return i
		}
	}
	return floats.MaxIdx(logChances)
}

func (p *jumper) enter(hill int) { p.Hill, p.Astray = hill, p.Astray || hill != p.Hill }

func (p *jumper) advance(x []float64) {
	copy(p.At, x)
	p.z, p.nextZ, p.claims, p.nextClaims = p.nextZ, p.z, p.nextClaims, p.claims
}

func (p *jumper) jump() {
	aim := pick(p.rng, p.aims)
	if aim == p.Hill {
		return
	}
	from, to := &p.atlas.Hills[p.Hill], &p.atlas.Hills[aim]
	from.whiten(p.nextZ, p.z)
	if p.rng.IntN(2) == 0 {
		for i := range p.space.Continuous() {
			if from.Centre[i]*to.Centre[i] < 0 {
				p.nextZ[i] = -p.nextZ[i]
			}
		}
	}
	to.colour(p.nextZ)
	p.atlas.claims(p.nextClaims, p.nextZ, p.scratch)
	here := p.space.LogDensity(p.z, nil) + p.claims[p.Hill] + from.LogVolume - p.aims[p.Hill]
	there := p.space.LogDensity(p.nextZ, nil) + p.nextClaims[aim] + to.LogVolume - p.aims[aim]
	if p.Spent += 2; p.accept(there - here) {
		p.space.ToX(p.nextX, p.nextZ)
		p.advance(p.nextX)
		p.enter(aim)
	}
}

// walk makes a local move. The chain is reversible for the posterior, so only the hill's claim needs correcting for.
func (p *jumper) walk(ctx context.Context) error {
	chain := p.chains[p.Hill]
	if p.Astray {
		if err := chain.MoveTo(p.At); err != nil {
			return err
		}
		copy(p.At, chain.X())
	}
	if _, err := chain.Step(ctx); err != nil {
		return err
	}
	p.locate(p.nextZ, p.nextClaims, chain.X())
	if p.Astray = !p.accept(p.nextClaims[p.Hill] - p.claims[p.Hill]); !p.Astray {
		p.advance(chain.X())
	}
	return nil
}

func (p *jumper) X() []float64        { return p.At }
func (p *jumper) LogDensity() float64 { return p.evaluator.LogPosterior(p.At, nil) }

func (p *jumper) Warmup() int { return len(p.chains)*p.chains[0].Warmup() + settlingMoves }

func (p *jumper) Evaluations() int64 {
	total := p.Spent
	for _, chain := range p.chains {
		total += chain.Evaluations()
	}
	return total
}

func (p *jumper) Stats() (all sample.Stats) {
	for _, chain := range p.chains {
		s := chain.Stats()
		if all.Draws += s.Draws; s.Draws > 0 {
			all.Acceptance += (s.Acceptance - all.Acceptance) * float64(s.Draws) / float64(all.Draws)
		}
		all.Divergences, all.Saturated = all.Divergences+s.Divergences, all.Saturated+s.Saturated
	}
	return all
}

func (p *jumper) parts() []resumable {
	parts := []resumable{p.source}
	for _, chain := range p.chains {
		parts = append(parts, chain)
	}
	return parts
}

func (p *jumper) MarshalBinary() ([]byte, error) {
	state := p.jumperState
	for _, part := range p.parts() {
		data, err := part.MarshalBinary()
		if err != nil {
			return nil, err
		}
		state.States = append(state.States, data)
	}
	return cbor.Marshal(state)
}

func (p *jumper) UnmarshalBinary(data []byte) error {
	p.jumperState = jumperState{}
	err := decoder.Unmarshal(data, &p.jumperState)
	for i, part := range p.parts() {
		if err == nil {
			err = part.UnmarshalBinary(p.States[i])
		}
	}
	p.States = nil
	return err
}
