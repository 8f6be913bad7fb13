package posterior

import (
	"context"
	"encoding"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/bip/bip/pkg/sample"
)

type resumable interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

// walker makes the draws of one chain. Its methods are as those of [sample.Chain].
type walker interface {
	resumable
	Step(ctx context.Context) (drawn bool, err error)
	X() []float64
	LogDensity() float64
	Warmup() int
	Stats() sample.Stats
	Evaluations() int64
}

func newWalker(w *Workspace, t Task) (walker, error) {
	sampler, err := w.sampler(sample.Method(t.Method))
	if err != nil {
		return nil, err
	}
	if t.Method == string(sample.SMC) {
		return &blockWalker{Block: sampler.Block(t.Seed, t.Chain, t.Segment.End)}, nil
	}
	found, err := w.atlas()
	if err != nil {
		return nil, err
	}
	options := sample.Options{Seed: t.Seed, Index: t.Chain, Acceptance: t.Acceptance, Brief: t.Brief}
	if len(found.Hills) == 0 {
		return sampler.Chain(options), nil
	}
	space, err := w.space(found.Method)
	if err != nil {
		return nil, err
	}
	rng := rand.New(rand.NewPCG(t.Seed, startStream+uint64(t.Chain)))
	if !t.Jump {
		options.Start = found.start(t.Chain%len(found.Hills), space, rng, w.Joint.Dim)
		return sampler.Chain(options), space.Err()
	}
	const manyHills = 8
	chains := make([]*sample.Chain, len(found.Hills))
	for i := range chains {
		options.Index, options.Brief, options.Reversible = t.Chain*len(chains)+i, t.Brief || len(chains) > manyHills, true
		options.Start = found.start(i, space, rng, w.Joint.Dim)
		chains[i] = sampler.Chain(options)
	}
	return newJumper(w.Joint, found, space, chains, t.Seed, t.Chain), space.Err()
}

// start returns a point of the study's unknowns on a hill. Unless that is rough, it is scattered about the top, but not far down.
func (a *atlas) start(hill int, space *sample.Space, rng *rand.Rand, dim int) []float64 {
	h := &a.Hills[hill]
	z, x := slices.Clone(h.Centre), make([]float64, dim)
	if !a.Rough {
		h.draw(rng, z)
		for range 64 { // enough halvings to end at the centre
			if space.LogDensity(z, nil) > h.height()-float64(len(z))-5 {
				break
			}
			for i, centre := range h.Centre {
				z[i] = centre + (z[i]-centre)/2
			}
		}
	}
	space.ToX(x, z)
	return x
}

// blockWalker implements [walker]. It tempers a block of particles, and then gives them one by one.
type blockWalker struct {
	*sample.Block
	// given is 0 until the tempering has ended, and then 1 more than the particles given.
	given uint64
}

func (b *blockWalker) Step(ctx context.Context) (bool, error) {
	if b.given > 0 {
		b.given++
		return true, nil
	}
	done, err := b.Block.Step(ctx)
	if done {
		b.given = 1
	}
	return false, err
}

func (b *blockWalker) X() []float64 {
	x, _ := b.Draw(int(b.given) - 2)
	return x
}

func (b *blockWalker) LogDensity() float64 {
	_, logDensity := b.Draw(int(b.given) - 2)
	return logDensity
}

func (*blockWalker) Warmup() int         { return 0 }
func (*blockWalker) Stats() sample.Stats { return sample.Stats{Acceptance: math.NaN()} }

func (b *blockWalker) MarshalBinary() ([]byte, error) {
	data, err := b.Block.MarshalBinary()
	return binary.LittleEndian.AppendUint64(data, b.given), err
}

func (b *blockWalker) UnmarshalBinary(data []byte) error {
	cut := len(data) - 8
	b.given = binary.LittleEndian.Uint64(data[cut:])
	return b.Block.UnmarshalBinary(data[:cut])
}
