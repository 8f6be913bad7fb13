package posterior

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/sample"
	"github.com/bip/bip/pkg/solver/minimise"
)

// The streams of random numbers that this package takes from a seed, each with room for an index.
const (
	surveyStream = (0x706f00 + iota) << 32
	startStream
	jumpStream
	bridgeStream
)

// terrain is the log-density in the samplers' coordinates. Unlike the study's
// own, these have no ends, and a funnel has a mode in them.
type terrain struct {
	*sample.Space
	joint       *model.Joint
	ctx         context.Context
	evaluations int64
	// diver is set if a survey can use one.
	diver *diver
}

func newTerrain(ctx context.Context, j *model.Joint) (*terrain, error) {
	space, err := sample.NewSpace(j)
	return &terrain{Space: space, joint: j, ctx: ctx}, err
}

func (t *terrain) height(z []float64) float64 { return -t.Value(z, nil) }

// err returns why the heights so far cannot be used, if that is so.
func (t *terrain) err() error { return cmp.Or(t.ctx.Err(), t.Err()) }

// Value implements [minimise.Function].
func (t *terrain) Value(z, grad []float64) float64 {
	if t.ctx.Err() != nil {
		return math.Inf(1)
	}
	t.evaluations++
	height := t.LogDensity(z, grad)
	for i := range grad {
		grad[i] = -grad[i]
	}
	return -height
}

// Hessian implements [minimise.Function].
func (t *terrain) Hessian(z []float64, dst *mat.SymDense) {
	steps := make([]float64, len(z))
	for i, x := range z {
		steps[i] = 1e-6 * max(math.Abs(x), 1e-2)
	}
	t.curvature(dst, z, steps, 1)
}

// curvature sets dst to the change in the gradient of the depth over a step along each
// coordinate, to one or both sides. A step that leaves the support is left out.
func (t *terrain) curvature(dst *mat.SymDense, z, steps []float64, sides int) {
	n := len(z)
	at, here, there, rows := slices.Clone(z), make([]float64, n), make([]float64, n), mat.NewDense(n, n, nil)
	t.Value(z, here)
	for i, step := range steps {
		row, taken := rows.RawRowView(i), 0
		for _, step := range [2]float64{step, -step} {
			if at[i] = z[i] + step; taken < sides && t.Value(at, there) < math.Inf(1) {
				taken++
				for k := range row {
					row[k] += ((there[k]-here[k])/step - row[k]) / float64(taken)
				}
			}
		}
		at[i] = z[i]
	}
	for i := range n {
		for k := i; k < n; k++ {
			dst.SetSym(i, k, (rows.At(i, k)+rows.At(k, i))/2)
		}
	}
}

// scatter sets z to one of a sequence of starts. Those of the samplers heed the unknowns'
// own, and lean to where the density is high, so every other one is drawn from the priors.
// Half of those then dive.
func (t *terrain) scatter(z []float64, seed uint64, index int) error {
	j, rng := t.joint, rand.New(rand.NewPCG(seed, surveyStream+uint64(index)))
	if err := t.Start(rng, z); errors.Is(err, sample.ErrNoStart) {
		return refuse(j, "%v", err)
	} else if err != nil || index%2 == 0 {
		return err
	}
	evaluator, x, drawn := j.Evaluator(), make([]float64, j.Dim), make([]float64, len(z))
	t.ToX(x, z)
	failed := slices.ContainsFunc(j.Order, func(block int) bool { return j.Blocks[block].Prior.Proper && evaluator.DrawBlock(rng, block, x) != nil })
	if t.diver != nil && index%4 == 3 && !failed {
		t.diver.dive(x, rng)
	}
	if t.ToZ(drawn, x); !failed && t.height(drawn) > math.Inf(-1) {
		copy(z, drawn)
	}
	return nil
}

// climb returns the peak above a point, with some coordinates held. It reports false if the climb was cut short.
func (t *terrain) climb(z []float64, held ...int) (_ peak, ended bool) {
	const mostSteps = 120
	endless := slices.Repeat([]float64{math.Inf(1)}, len(z))
	problem := &minimise.Problem{Smooth: t, Low: slices.Repeat([]float64{math.Inf(-1)}, len(z)), High: endless}
	for _, i := range held {
		problem.Low[i], problem.High[i] = z[i], z[i]
	}
	r, err := minimise.Minimise(problem, z, minimise.Options{Budget: mostSteps})
	if err != nil {
		return peak{z, math.Inf(-1)}, false
	}
	return peak{r.X, -r.Value}, r.Status != minimise.Stopped
}

// widths returns about how far each coordinate can move from a peak before the density falls by a factor of e.
func (t *terrain) widths(top peak) []float64 {
	widths, at := make([]float64, len(top.at)), slices.Clone(top.at)
	for i, x := range top.at {
		fall := func(step float64) float64 {
			at[i] = x + step
			above := t.height(at)
			at[i] = x - step
			return top.height - max(above, t.height(at))
		}
		step := 0.01 * max(math.Abs(x), 1)
		for range 30 {
			drop := fall(step)
			if 0.25 < drop && drop < 2 {
				break
			}
			step *= min(max(math.Sqrt(0.7/max(drop, 0)), 0.05), 3)
		}
		widths[i], at[i] = step, x
	}
	return widths
}

// measure returns the Gaussian that fits a peak.
func (t *terrain) measure(top peak, ended bool) hill {
	widths := t.widths(top)
	h := t.gaussianAt(top.at, widths)
	h.LogMass, h.Level = top.height+h.LogVolume, t.ridgeAt(top.at, widths) != nil
	h.Slope = h.Level && !ended
	return h
}

// gaussianAt takes the curvature over a peak's own widths, which also suits a kink or a flat top.
func (t *terrain) gaussianAt(z, widths []float64) hill {
	n := len(z)
	shape := mat.NewSymDense(n, nil)
	for _, shrink := range [2]float64{1, 1e-3} { // a curved ridge looks like a saddle from afar
		t.curvature(shape, z, floats.ScaleTo(make([]float64, n), shrink, widths), 2)
		var factor mat.Cholesky
		if factor.Factorize(shape) {
			_ = factor.InverseTo(shape) // A poor condition may be only one of units.
			if h, ok := newHill(z, shape); ok {
				return h
			}
		}
	}
	h := hill{Centre: z, Root: make([]float64, n*n)}
	for i, width := range widths {
		h.Root[i*n+i], h.LogVolume = width, h.LogVolume+math.Log(width)
	}
	return h
}

// survey is a search for modes, by climbs from scattered starts.
type survey struct {
	Climbs int    `cbor:"1,keyasint"`
	Hills  []hill `cbor:"2,keyasint,omitempty"`
	// Evaluations counts those of the model.
	Evaluations int64 `cbor:"3,keyasint"`
}

// climbs returns the least and the most climbs that a survey makes.
func climbs(j *model.Joint, space *sample.Space, brief bool) (least, most int) {
	switch n := space.Dim(); {
	case n == 0 || space.Continuous() < n:
		return 0, 0
	case len(j.Externals) > 0 && n <= 12:
		return 8, 32
	case len(j.Externals) > 0 || n > 100:
		return 0, 0
	case brief || n > 40 || sizeOf(j) > 20_000:
		return 8, 32
	case n > 12:
		return 24, 128
	}
	return 48, 1024
}

// onRidge reports whether the highest peaks are points along a ridge. Jumps between those would only slow a chain.
func (s *survey) onRidge() bool {
	top, level := math.Inf(-1), 0
	for _, h := range s.Hills {
		top = max(top, h.height())
	}
	for _, h := range s.Hills {
		if h.Level && h.height() > top-1e-6 {
			level++
		}
	}
	return level >= ridgePeaks
}

// settled reports whether one more climb is unlikely to find a new mode. That
// chance is about the share of the climbs that found a mode which no other did.
// Each mode that is known hints at more, and so calls for some climbs of its own.
func (s *survey) settled(least int) bool {
	const unlikely = 0.01
	lone, tops := 0, 0
	for _, h := range s.Hills {
		if h.Slope {
			continue
		}
		if tops++; h.Hits == 1 {
			lone++
		}
	}
	return s.onRidge() || float64(lone) <= unlikely*float64(s.Climbs) && s.Climbs >= least*(tops+1)/2
}

// step makes one climb.
func (s *survey) step(t *terrain, seed uint64) error {
	const near, dip, neighbours = 0.1, 0.1, 4
	z, scratch := make([]float64, t.Dim()), make([]float64, t.Dim())
	if err := t.scatter(z, seed, s.Climbs); err != nil {
		return err
	}
	s.Climbs++
	top, ended := t.climb(z)
	if math.IsInf(top.height, 0) || !ended && slices.ContainsFunc(s.Hills, func(h hill) bool { return h.height() > top.height }) {
		return t.err()
	}
	slices.SortStableFunc(s.Hills, func(a, b hill) int { return cmp.Compare(a.whiten(scratch, top.at), b.whiten(scratch, top.at)) })
	i := slices.IndexFunc(s.Hills[:min(len(s.Hills), neighbours)], func(h hill) bool {
		return h.whiten(scratch, top.at) < near*near && math.Abs(h.height()-top.height) < dip || joined(t.height, top, peak{h.Centre, h.height()}, dip)
	})
	if i < 0 {
		i, s.Hills = len(s.Hills), append(s.Hills, t.measure(top, ended))
	} else if hits := s.Hills[i].Hits; top.height > s.Hills[i].height()+dip {
		s.Hills[i] = t.measure(top, ended)
		s.Hills[i].Hits = hits
	}
	s.Hills[i].Hits++
	return t.err()
}

// atlas keeps the hills that may have mass.
func (s *survey) atlas() *atlas {
	// A Gaussian can misjudge the mass of a skewed mode many times over.
	const negligible, doubtful = 1e-5, 0.1
	slices.SortStableFunc(s.Hills, func(a, b hill) int { return cmp.Compare(b.LogMass, a.LogMass) })
	a := &atlas{Hills: slices.DeleteFunc(slices.Clone(s.Hills), func(h hill) bool { return h.Slope })}
	count, lone := 0, 0.0
	for i, share := range a.shares() {
		if share > negligible {
			count++
		}
		if a.Hills[i].Hits == 1 || i >= mostModes {
			lone += share
		}
	}
	a.Hills, a.Rugged = a.Hills[:min(count, mostModes)], lone > doubtful && len(a.Hills) > 2
	return a
}
